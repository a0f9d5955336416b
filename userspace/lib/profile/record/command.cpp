// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/record/command.hpp"

#include <spawn.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <sstream>
#include <system_error>

#include <fmt/core.h>

namespace sframe::record {
namespace {

constexpr int exit_cannot_run = 126;
constexpr int exit_not_found = 127;
constexpr int exit_signal_base = 128;

bool is_program(const std::string& path) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
           access(path.c_str(), X_OK) == 0;
}

}  // namespace

CommandError::CommandError(const std::string& name, int error)
    : std::runtime_error(
          fmt::format("cannot run {}: {}", name, std::generic_category().message(error))),
      status(error == ENOENT ? exit_not_found : exit_cannot_run) {}

std::string find_program(const std::string& name) {
    if (name.find('/') != std::string::npos) {
        if (!is_program(name)) {
            throw CommandError(name, access(name.c_str(), F_OK) == 0 ? EACCES : errno);
        }
        return name;
    }
    const char* search_path = std::getenv("PATH");
    std::istringstream directories(search_path ? search_path : "/usr/bin:/bin");
    for (std::string directory; std::getline(directories, directory, ':');) {
        std::string path = fmt::format("{}/{}", directory.empty() ? "." : directory, name);
        if (is_program(path)) {
            return path;
        }
    }
    throw CommandError(name, ENOENT);
}

Fd watch_process(pid_t pid) {
    return Fd(syscall(SYS_pidfd_open, pid, 0));
}

Command::Command(const std::string& path, std::vector<std::string> words, const sigset_t& blocked) {
    std::vector<char*> argv(words.size() + 1);
    for (std::size_t index = 0; index < words.size(); index++) {
        argv[index] = words[index].data();
    }
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    const int error = posix_spawn(&pid_, path.c_str(), nullptr, &attributes, argv.data(), environ);
    posix_spawnattr_destroy(&attributes);
    if (error != 0) {
        throw CommandError(path, error);
    }
}

void Command::end() {
    kill(pid_, SIGTERM);
    was_ended_ = true;
}

int Command::wait() const {
    int status = 0;
    if (TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0)) < 0) {
        throw std::system_error(errno, std::generic_category(), "cannot wait for the command");
    }
    if (WIFEXITED(status)) {
        return WEXITSTATUS(status);
    }
    return was_ended_ && WTERMSIG(status) == SIGTERM ? 0 : exit_signal_base + WTERMSIG(status);
}

}  // namespace sframe::record
