// SPDX-License-Identifier: GPL-2.0-or-later
// Runs this program again as a child, and collects its output within limits.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include <sframe/codes.h>

#include "base/fd.hpp"

namespace sframe::supply {

// As execve(2) takes them, with a null pointer last.
std::vector<char*> pointers_to(std::vector<std::string>& strings);

// With these exit statuses, the child's output is a message.
inline constexpr int child_failed = 1;
inline constexpr int child_out_of_memory = 3;

// In the child, which takes that name: exits with 0 after `work`, or with one of those and what it
// threw.
[[noreturn]] void work_and_exit(const char* name, const std::function<void()>& work);

// what() can hold the child's own words, which are untrusted.
class ChildError : public std::runtime_error {
public:
    ChildError(sframe_error code, const std::string& message)
        : std::runtime_error(message), code_(code) {}

    sframe_error code() const { return code_; }

private:
    sframe_error code_;
};

// It is a fresh image, so it knows nothing that this process knows. The constructor, output() and
// run() throw ChildError.
class Child {
public:
    // The child gets `input` as standard input, unless that is negative.
    Child(const std::vector<std::string>& arguments, int input, std::size_t max_output);
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    // Kills it and waits for it, unless it has been waited for or abandoned.
    ~Child();

    // When this is readable, call read_some(). That is true once the child has exited.
    int fd() const { return pipe_.get(); }
    bool read_some();
    // After that: all that it wrote, if it exited with 0.
    std::string output();
    // All of those in turn.
    std::string run(std::chrono::milliseconds time_limit = std::chrono::minutes(1));

    std::chrono::nanoseconds cpu_time() const;
    // A child that waits for a file system can outlive this for long.
    void kill();
    void abandon() { pid_ = 0; }

private:
    pid_t pid_ = 0;
    Fd pipe_;
    std::size_t max_output_;
    std::string output_;
    bool overflowed_ = false;
};

}  // namespace sframe::supply
