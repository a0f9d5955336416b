// SPDX-License-Identifier: GPL-2.0-or-later
// Processes and files for selftests. What fails here throws, and so fails the test.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace selftest {

inline constexpr int exit_skip = 4;
inline constexpr uid_t nobody = 65534;

// Passes a system call's result on, or throws with errno if it is negative.
long check(long result, const std::string& what);

struct Outcome {
    int status;          // the exit code, or 128 plus a signal
    std::string output;  // stdout and stderr
};

// In place of this process.
[[noreturn]] void execute(const std::vector<std::string>& command);
Outcome run(const std::vector<std::string>& command);
Outcome shell(const std::string& script);
bool has_program(const std::string& name);

// A child process that is killed, if it still runs, when this goes out of scope.
class Child {
public:
    explicit Child(const std::vector<std::string>& command);
    // Runs `body` after a fork. The status is 0 if no expectation failed in it.
    explicit Child(const std::function<void()>& body);
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    ~Child();

    pid_t pid() const { return pid_; }
    int wait();
    void wait_until_stopped() const;
    // Waits for a stop or for the end, which it leaves for wait() to reap.
    bool stops_with(int signal) const;
    int stop(int signal);

private:
    pid_t pid_;
};

// Runs `body` in a child, and fails the test if anything fails there.
void in_child(const std::function<void()>& body);
void become_user(uid_t uid);
// Keeps a thread on one CPU; by default the calling one.
void pin_to(unsigned int cpu, pid_t thread = 0);

// Whether `condition` came true within a generous time.
bool eventually(const std::function<bool()>& condition);

// The path of a file in the subjects directory, which lies beside the test program.
std::string subject(const std::string& name);
// The same for the larger ones, which lie in the runtimes directory.
inline std::string runtime(const std::string& name) {
    return subject("../runtimes/" + name);
}
// A library with the code of hop.cpp and 400,000 more rows.
std::string large_library(bool with_sframe);
bool exists(const std::string& path);
std::string read_file(const std::string& path);
// Overwrites in place, and creates with mode 0755.
void write_file(const std::string& path, const std::string& content);
// Until a file just written is old enough for the module to share its table between mappings.
void let_files_age();

// Writes a file, and waits for that. Returns its path.
std::string write_aged(const std::string& path, const std::string& content);
// The number after `name` in a file such as /proc/meminfo, in bytes.
std::uint64_t kib_field(const std::string& path, const std::string& name);
void drop_caches();

// What the kernel has logged since the last call.
std::string take_kernel_log();
// A number from the environment, for tests that have a longer form.
int setting(const char* name, int fallback);

// A new directory that anyone can read, removed with its contents afterwards.
class TempDir {
public:
    TempDir();
    TempDir(const TempDir&) = delete;
    TempDir& operator=(const TempDir&) = delete;
    ~TempDir();

    const std::string& path() const { return path_; }
    std::string operator/(const std::string& name) const { return path_ + "/" + name; }

private:
    std::string path_ = "/tmp/sframe-selftest-XXXXXX";
};

}  // namespace selftest
