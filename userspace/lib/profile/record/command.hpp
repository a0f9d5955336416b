// SPDX-License-Identifier: GPL-2.0-or-later
// The command that is profiled.
#pragma once

#include <sys/resource.h>

#include <csignal>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/fd.hpp"
#include "profile/record/user.hpp"

namespace sframe::record {

// The command did not start. The status is a shell's: 127 if it was not found, or else 126.
class CommandError : public std::runtime_error {
public:
    CommandError(const std::string& name, int error);
    int status;
};

// Searches PATH as a shell does. Throws CommandError.
std::string find_program(const std::string& name);

// Readable once the process has exited. Empty, with errno set, if there is no such process.
Fd watch_process(pid_t pid);

// Where the command differs from this process.
struct Launch {
    sigset_t blocked_signals;
    std::optional<rlimit> open_files{};
    std::optional<User> user{};
};

class Command {
public:
    // Throws CommandError.
    Command(const std::string& path, std::vector<std::string> words, const Launch& launch);

    pid_t pid() const { return pid_; }
    // Asks it to end because the time is up, which is then no failure of the command's.
    void end();
    // The exit status, or 128 plus the signal that killed it.
    int wait() const;

private:
    pid_t pid_ = 0;
    bool was_ended_ = false;
};

}  // namespace sframe::record
