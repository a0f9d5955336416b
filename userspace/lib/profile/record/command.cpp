// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/record/command.hpp"

#include <fcntl.h>
#include <grp.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <cstring>
#include <sstream>
#include <system_error>

#include <fmt/core.h>

#include "supply/spawn.hpp"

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

std::vector<std::string> environment_for(const std::optional<User>& user) {
    std::vector<std::string> variables;
    if (user) {
        variables = {"HOME=" + user->home, "USER=" + user->name, "LOGNAME=" + user->name};
    }
    for (char** entry = environ; *entry; entry++) {
        const std::string_view name(*entry, strcspn(*entry, "="));
        if (!user || (name != "HOME" && name != "USER" && name != "LOGNAME")) {
            variables.emplace_back(*entry);
        }
    }
    return variables;
}

// This runs after a fork from several threads, so it makes only system calls.
bool prepare_child(const Launch& launch) {
    const std::optional<User>& user = launch.user;
    return (!launch.open_files || setrlimit(RLIMIT_NOFILE, &*launch.open_files) == 0) &&
           (!user || (setgroups(user->groups.size(), user->groups.data()) == 0 &&
                      setresgid(user->gid, user->gid, user->gid) == 0 &&
                      setresuid(user->uid, user->uid, user->uid) == 0)) &&
           sigprocmask(SIG_SETMASK, &launch.blocked_signals, nullptr) == 0;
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

Command::Command(const std::string& path, std::vector<std::string> words, const Launch& launch) {
    std::vector<std::string> environment = environment_for(launch.user);
    const std::vector<char*> argv = supply::pointers_to(words);
    const std::vector<char*> envp = supply::pointers_to(environment);
    // The child writes its errno here. An exec closes it with nothing written.
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        throw CommandError(path, errno);
    }
    const Fd reader(ends[0]);
    Fd writer(ends[1]);
    pid_ = fork();
    if (pid_ < 0) {
        throw CommandError(path, errno);
    }
    if (pid_ == 0) {
        if (prepare_child(launch)) {
            execve(path.c_str(), argv.data(), envp.data());
        }
        const int error = errno;
        _exit(write(writer.get(), &error, sizeof(error)) > 0 ? 0 : exit_cannot_run);
    }
    writer.reset();
    if (int error = 0; TEMP_FAILURE_RETRY(read(reader.get(), &error, sizeof(error))) > 0) {
        wait();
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
