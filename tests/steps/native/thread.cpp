// SPDX-License-Identifier: GPL-2.0-or-later
#include "steps/native/thread.hpp"

#include <elf.h>
#include <fmt/core.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <filesystem>
#include <fstream>

namespace selftest {

HeldThread::HeldThread(pid_t thread) : thread_(thread) {
    if (ptrace(PTRACE_SEIZE, thread_, nullptr, nullptr) == 0) {
        ptrace(PTRACE_INTERRUPT, thread_, nullptr, nullptr);
        wait();
    }
}

// One that has been killed meanwhile has to be reaped, or its process cannot end.
HeldThread::~HeldThread() {
    if (is_stopped_ && ptrace(PTRACE_DETACH, thread_, nullptr, signal_) != 0) {
        waitpid(thread_, nullptr, __WALL);
    }
}

void HeldThread::step() {
    ptrace(PTRACE_SINGLESTEP, thread_, nullptr, nullptr);
    wait();
}

void HeldThread::wait() {
    int status = 0;
    is_stopped_ = waitpid(thread_, &status, __WALL) == thread_ && WIFSTOPPED(status);
    signal_ = is_stopped_ && WSTOPSIG(status) != SIGTRAP ? WSTOPSIG(status) : 0;
    iovec place{&registers_, sizeof(registers_)};
    if (is_stopped_ && ptrace(PTRACE_GETREGSET, thread_, NT_PRSTATUS, &place) != 0) {
        signal_ = SIGKILL;
    }
}

std::vector<pid_t> running_threads(pid_t pid) {
    std::vector<pid_t> threads;
    std::error_code has_ended;
    for (std::filesystem::directory_iterator task(fmt::format("/proc/{}/task", pid), has_ended),
         end;
         !has_ended && task != end; task.increment(has_ended)) {
        std::string status;
        std::getline(std::ifstream(task->path() / "stat"), status);
        const pid_t thread = std::stoi(task->path().filename());
        if (status.find(") R ") != std::string::npos) {
            threads.push_back(thread);
        }
    }
    return threads;
}

}  // namespace selftest
