// SPDX-License-Identifier: GPL-2.0-or-later
#include "support/process.hpp"

#include <fcntl.h>
#include <grp.h>
#include <gtest/gtest.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <system_error>
#include <thread>

#include "base/output.hpp"

namespace selftest {
namespace {

using namespace std::chrono_literals;

constexpr int exit_not_found = 127;
constexpr int exit_signal_base = 128;
constexpr mode_t world_executable = 0755;

}  // namespace

long check(long result, const std::string& what) {
    if (result < 0) {
        throw std::system_error(errno, std::generic_category(), what);
    }
    return result;
}

void execute(const std::vector<std::string>& command) {
    std::vector<char*> argv;
    argv.reserve(command.size() + 1);
    for (const std::string& word : command) {
        argv.push_back(const_cast<char*>(word.c_str()));
    }
    argv.push_back(nullptr);
    execvp(argv[0], argv.data());
    perror(argv[0]);
    _exit(exit_not_found);
}

Child::Child(const std::vector<std::string>& command) : Child([&] { execute(command); }) {}

Child::Child(const std::function<void()>& body) : pid_(check(fork(), "fork")) {
    if (pid_ == 0) {
        try {
            body();
        } catch (const std::exception& error) {
            ADD_FAILURE() << error.what();
        }
        _exit(testing::Test::HasFailure() ? 1 : 0);
    }
}

Child::~Child() {
    if (pid_ > 0) {
        kill(pid_, SIGKILL);
        waitpid(pid_, nullptr, 0);
    }
}

int Child::wait() {
    int status = 0;
    check(waitpid(std::exchange(pid_, 0), &status, 0), "waitpid");
    return WIFEXITED(status) ? WEXITSTATUS(status) : exit_signal_base + WTERMSIG(status);
}

void Child::wait_until_stopped() const {
    check(waitpid(pid_, nullptr, WUNTRACED), "waitpid");
}

bool Child::stops_with(int signal) const {
    siginfo_t info{};
    check(waitid(P_PID, pid_, &info, WEXITED | WSTOPPED | WNOWAIT), "waitid");
    return (info.si_code == CLD_STOPPED || info.si_code == CLD_TRAPPED) && info.si_status == signal;
}

int Child::stop(int signal) {
    check(kill(pid_, signal), "kill");
    return wait();
}

Outcome run(const std::vector<std::string>& command) {
    const sframe::Fd output(check(memfd_create("output", MFD_CLOEXEC), "memfd_create"));
    check(fcntl(output.get(), F_SETFL, O_APPEND), "fcntl");
    Child child([&] {
        dup2(output.get(), STDOUT_FILENO);
        dup2(output.get(), STDERR_FILENO);
        execute(command);
    });
    const int status = child.wait();
    return {status, read_file("/proc/self/fd/" + std::to_string(output.get()))};
}

Outcome shell(const std::string& script) {
    return run({"bash", "-o", "pipefail", "-ec", script});
}

bool has_program(const std::string& name) {
    return shell("command -v " + name).status == 0;
}

void in_child(const std::function<void()>& body) {
    EXPECT_EQ(Child(body).wait(), 0) << "the child failed";
}

void become_user(uid_t uid) {
    check(setgroups(0, nullptr), "setgroups");
    check(setresgid(uid, uid, uid), "setresgid");
    check(setresuid(uid, uid, uid), "setresuid");
}

void pin_to(unsigned int cpu, pid_t thread) {
    cpu_set_t set{};
    CPU_SET(cpu, &set);
    check(sched_setaffinity(thread, sizeof(set), &set), "sched_setaffinity");
}

bool eventually(const std::function<bool()>& condition) {
    const std::chrono::seconds patience(setting("SFRAME_PATIENCE_SECONDS", 120));
    const auto deadline = std::chrono::steady_clock::now() + patience;
    while (!condition()) {
        if (std::chrono::steady_clock::now() > deadline) {
            return false;
        }
        std::this_thread::sleep_for(10ms);
    }
    return true;
}

std::string subject(const std::string& name) {
    static const auto directory = std::filesystem::read_symlink("/proc/self/exe").parent_path();
    return directory / "subjects" / name;
}

std::string large_library(bool with_sframe) {
    return std::filesystem::canonical(subject("../large")) /
           (with_sframe ? "sframe.so" : "plain.so");
}

bool exists(const std::string& path) {
    return access(path.c_str(), F_OK) == 0;
}

std::string read_file(const std::string& path) {
    const std::ifstream file(path);
    check(file ? 0 : -1, path);
    std::ostringstream content;
    content << file.rdbuf();
    return content.str();
}

void write_file(const std::string& path, const std::string& content) {
    const int flags = O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC;
    const sframe::Fd file(check(open(path.c_str(), flags, world_executable), path));
    sframe::write_all(file.get(), sframe::as_bytes(content), path);
}

void let_files_age() {
    std::this_thread::sleep_for(50ms);
}

std::string write_aged(const std::string& path, const std::string& content) {
    write_file(path, content);
    let_files_age();
    return path;
}

std::uint64_t kib_field(const std::string& path, const std::string& name) {
    const std::string text = read_file(path);
    return std::stoull(text.substr(text.find(name + ":") + name.size() + 1)) << 10;
}

void drop_caches() {
    write_file("/proc/sys/vm/drop_caches", "3");
}

std::string take_kernel_log() {
    static const sframe::Fd log(
        check(open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC), "kmsg"));
    std::string text;
    std::string record(BUFSIZ, '\0');
    for (ssize_t size = 0;
         (size = read(log.get(), record.data(), record.size())) > 0 || errno == EPIPE;) {
        text.append(record, 0, std::max<ssize_t>(size, 0));
    }
    return text;
}

int setting(const char* name, int fallback) {
    const char* value = std::getenv(name);
    return value ? std::stoi(value) : fallback;
}

TempDir::TempDir() {
    check(mkdtemp(path_.data()) ? 0 : -1, path_);
    check(chmod(path_.c_str(), world_executable), path_);
}

TempDir::~TempDir() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

}  // namespace selftest
