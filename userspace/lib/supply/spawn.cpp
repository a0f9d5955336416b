// SPDX-License-Identifier: GPL-2.0-or-later
#include "supply/spawn.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <system_error>
#include <vector>

#include <fmt/core.h>

#include "base/fd.hpp"

namespace sframe::supply {
namespace {

using Clock = std::chrono::steady_clock;

// It stays valid when an upgrade replaces the program.
constexpr const char* own_executable = "/proc/self/exe";
constexpr std::size_t read_size = std::size_t{64} * 1024;
constexpr std::size_t max_message = 300;

ChildError system_failure(std::string_view action, int error) {
    return ChildError(fmt::format("{}: {}", action, std::generic_category().message(error)));
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
    std::vector<char*> pointers;
    pointers.reserve(strings.size() + 1);
    for (std::string& text : strings) {
        pointers.push_back(text.data());
    }
    pointers.push_back(nullptr);
    return pointers;
}

pid_t spawn(std::initializer_list<std::string_view> arguments, int input, int output) {
    std::vector<std::string> words{program_invocation_short_name};
    words.insert(words.end(), arguments.begin(), arguments.end());
    std::vector<std::string> environment;
    if (const char* path = std::getenv("LD_LIBRARY_PATH")) {
        environment.push_back(std::string("LD_LIBRARY_PATH=") + path);
    }
    const std::vector<char*> argv = pointers_to(words);
    const std::vector<char*> envp = pointers_to(environment);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input < 0 ? output : input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);

    // A signal to the whole process group is for the parent to act on.
    sigset_t all_signals;
    sigfillset(&all_signals);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &all_signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

    pid_t pid = 0;
    const int error =
        posix_spawn(&pid, own_executable, &actions, &attributes, argv.data(), envp.data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) {
        throw system_failure(fmt::format("cannot start the parser, {}", own_executable), error);
    }
    return pid;
}

// Kills the child unless it has been waited for.
class Child {
public:
    explicit Child(pid_t pid) : pid_(pid) {}
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    ~Child() {
        if (pid_ != 0) {
            kill(pid_, SIGKILL);
            TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
        }
    }

    int wait() {
        int status = 0;
        const pid_t pid = std::exchange(pid_, 0);
        if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0) {
            throw system_failure("cannot wait for the parser", errno);
        }
        return status;
    }

private:
    pid_t pid_;
};

void wait_for_output(int pipe, Clock::time_point deadline, int cancel_fd) {
    pollfd fds[] = {{pipe, POLLIN, 0}, {cancel_fd, POLLIN, 0}};
    while (fds[0].revents == 0) {
        const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
        if (left.count() <= 0) {
            throw ChildError("reading it took too long");
        }
        if (poll(fds, std::size(fds), left.count()) < 0 && errno != EINTR) {
            throw system_failure("cannot wait for the parser", errno);
        }
        if (fds[1].revents != 0) {
            throw Cancelled();
        }
    }
}

// The child may not close a descriptor, so the end of its output is its exit.
std::string read_to_end(int pipe, std::size_t max_output, const Patience& patience) {
    const Clock::time_point deadline = Clock::now() + patience.time_limit;
    std::string output;
    std::vector<char> buffer(read_size);
    while (output.size() <= max_output) {
        wait_for_output(pipe, deadline, patience.cancel_fd);
        const ssize_t got = TEMP_FAILURE_RETRY(read(pipe, buffer.data(), buffer.size()));
        if (got < 0) {
            throw system_failure("cannot read from the parser", errno);
        }
        if (got == 0) {
            return output;
        }
        output.append(buffer.data(), got);
    }
    throw ChildError("the parser's reply is too large");
}

std::string describe_failure(int status, const std::string& output) {
    if (WIFSIGNALED(status)) {
        return WTERMSIG(status) == SIGKILL
                   ? "the parser was killed, probably for its use of CPU time or memory"
                   : fmt::format("the parser died of signal {}", WTERMSIG(status));
    }
    const std::string message = output.substr(0, max_message);
    return WEXITSTATUS(status) == child_failed
               ? message
               : fmt::format("the parser exited with {}: {}", WEXITSTATUS(status), message);
}

}  // namespace

std::string run_self(std::initializer_list<std::string_view> arguments, int input,
                     std::size_t max_output, const Patience& patience) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        throw system_failure("cannot make a pipe", errno);
    }
    const Fd reader(ends[0]);
    Fd writer(ends[1]);
    Child child(spawn(arguments, input, writer.get()));
    writer.reset();

    std::string output = read_to_end(reader.get(), max_output, patience);
    if (const int status = child.wait(); status != 0) {
        throw ChildError(describe_failure(status, output));
    }
    return output;
}

}  // namespace sframe::supply
