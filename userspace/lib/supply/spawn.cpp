// SPDX-License-Identifier: GPL-2.0-or-later
#include "supply/spawn.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <system_error>

#include <fmt/core.h>

#include "base/file.hpp"
#include "supply/confine.hpp"

namespace sframe::supply {
namespace {

using Clock = std::chrono::steady_clock;

// It stays valid when an upgrade replaces the program.
constexpr const char* own_executable = "/proc/self/exe";
constexpr std::size_t read_size = std::size_t{64} * 1024;
constexpr std::size_t max_message = 300;

ChildError system_failure(std::string_view action, int error) {
    return {SFRAME_ERR_NO_PARSER,
            fmt::format("{}: {}", action, std::generic_category().message(error))};
}

pid_t spawn(const std::vector<std::string>& arguments, int input, int output) {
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

// At its CPU limit a child gets SIGKILL, as it does from the OOM killer or an operator.
ChildError death_by(int signal, const rusage& usage) {
    if (signal != SIGKILL) {
        return {SFRAME_ERR_PARSER_CRASHED, fmt::format("the parser died of signal {}", signal)};
    }
    // Each of the two is rounded down.
    if (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec + 2 >= cpu_seconds) {
        return {SFRAME_ERR_PARSER_TIME, "parsing it needs more CPU time than is allowed"};
    }
    return {SFRAME_ERR_PARSER_KILLED, "the parser was killed"};
}

ChildError exit_with(int status, const std::string& message) {
    switch (status) {
        case child_failed:
            return {SFRAME_ERR_UNPARSABLE, message};
        case child_out_of_memory:
            return {SFRAME_ERR_PARSER_MEMORY, message};
        default:
            // The loader's, for one, if a library cannot be mapped.
            return {SFRAME_ERR_NO_PARSER,
                    fmt::format("the parser exited with {}: {}", status, message)};
    }
}

[[noreturn]] void fail(std::string_view message, int status = child_failed) {
    const bool written = write(STDOUT_FILENO, message.data(), message.size()) >= 0;
    _exit(written ? status : child_failed + 1);
}

}  // namespace

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
    std::vector<char*> pointers;
    pointers.reserve(strings.size() + 1);
    for (std::string& text : strings) {
        pointers.push_back(text.data());
    }
    pointers.push_back(nullptr);
    return pointers;
}

void work_and_exit(const char* name, const std::function<void()>& work) {
    prctl(PR_SET_NAME, name);
    try {
        work();
    } catch (const FileError& error) {
        fail(error.cause());
    } catch (const std::bad_alloc&) {
        fail("parsing it needs more memory than is allowed", child_out_of_memory);
    } catch (const std::exception& error) {
        fail(error.what());
    }
    _exit(0);
}

Child::Child(const std::vector<std::string>& arguments, int input, std::size_t max_output)
    : max_output_(max_output) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        throw system_failure("cannot make a pipe", errno);
    }
    pipe_ = Fd(ends[0]);
    const Fd writer(ends[1]);
    pid_ = spawn(arguments, input, writer.get());
}

Child::~Child() {
    if (pid_ != 0) {
        kill();
        TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
    }
}

// The child may not close a descriptor, so the end of its output is its exit.
bool Child::read_some() {
    std::vector<char> buffer(read_size);
    const ssize_t got = TEMP_FAILURE_RETRY(read(fd(), buffer.data(), buffer.size()));
    if (got <= 0) {
        return true;
    }
    overflowed_ = overflowed_ || output_.size() + got > max_output_;
    if (overflowed_) {
        kill();
    } else {
        output_.append(buffer.data(), got);
    }
    return false;
}

std::string Child::output() {
    int status = 0;
    rusage usage{};
    if (TEMP_FAILURE_RETRY(wait4(std::exchange(pid_, 0), &status, 0, &usage)) < 0) {
        throw system_failure("cannot wait for the parser", errno);
    }
    if (overflowed_) {
        throw ChildError(SFRAME_ERR_PARSER_MEMORY, "the parser's reply is too large");
    }
    if (WIFSIGNALED(status)) {
        throw death_by(WTERMSIG(status), usage);
    }
    if (status != 0) {
        throw exit_with(WEXITSTATUS(status), output_.substr(0, max_message));
    }
    return std::move(output_);
}

std::string Child::run(std::chrono::milliseconds time_limit) {
    const Clock::time_point deadline = Clock::now() + time_limit;
    pollfd pipe{fd(), POLLIN, 0};
    while (pipe.revents == 0 || !read_some()) {
        const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
        if (left.count() <= 0) {
            throw ChildError(SFRAME_ERR_STALLED, "reading it took too long");
        }
        pipe.revents = 0;
        poll(&pipe, 1, left.count());
    }
    return output();
}

std::chrono::nanoseconds Child::cpu_time() const {
    clockid_t clock = 0;
    timespec time{};
    if (clock_getcpuclockid(pid_, &clock) == 0) {
        clock_gettime(clock, &time);
    }
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

void Child::kill() {
    ::kill(pid_, SIGKILL);
    output_ = std::string();
}

}  // namespace sframe::supply
