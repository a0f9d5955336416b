// SPDX-License-Identifier: GPL-2.0-or-later
// Has this thread take a SIGTRAP after each instruction, outside the signal's handler.
#pragma once

#include <sched.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <elf.h>

#include <csignal>

namespace selftest {

#ifdef __aarch64__

// Only a tracer can step here. It lets each handler run freely, up to its sigreturn.
[[noreturn]] inline void step_parent(pid_t parent) {
    const auto resume = [&](__ptrace_request how, long signal) {
        int status = 0;
        // SIGUSR2 ends the stepping. A fault comes again, and is then the parent's.
        if (ptrace(how, parent, nullptr, signal) < 0 || waitpid(parent, &status, 0) < 0 ||
            (WSTOPSIG(status) != SIGTRAP && WSTOPSIG(status) != SIGUSR1)) {
            ptrace(PTRACE_DETACH, parent, nullptr, nullptr);
            _exit(0);
        }
    };
    ptrace(PTRACE_SEIZE, parent, nullptr, nullptr);
    kill(parent, SIGUSR1);
    waitpid(parent, nullptr, 0);
    resume(PTRACE_CONT, SIGUSR1);
    for (;;) {
        resume(PTRACE_SINGLESTEP, 0);
        user_regs_struct registers{};
        iovec place{&registers, sizeof(registers)};
        for (long signal = SIGTRAP; registers.regs[8] != SYS_rt_sigreturn; signal = 0) {
            resume(PTRACE_SYSCALL, signal);
            ptrace(PTRACE_GETREGSET, parent, NT_PRSTATUS, &place);
        }
        resume(PTRACE_SYSCALL, 0);
    }
}

// Stepping starts at the next SIGUSR1.
inline void prepare_stepping() {
    static volatile bool is_traced;
    signal(SIGUSR1, [](int) { is_traced = true; });
    if (fork() == 0) {
        step_parent(getppid());
    }
    while (!is_traced) {
        sched_yield();
    }
}

// For the handler to call.
inline void end_stepping(ucontext_t&) {
    raise(SIGUSR2);
}

#else

// The flag is set and cleared through a signal frame, so no code changes the stack behind the
// compiler's back.
inline constexpr greg_t trap_flag = 0x100;

inline void prepare_stepping() {
    struct sigaction action {};
    action.sa_flags = SA_SIGINFO;
    action.sa_sigaction = [](int, siginfo_t*, void* context) {
        static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_EFL] |= trap_flag;
    };
    sigaction(SIGUSR1, &action, nullptr);
}

inline void end_stepping(ucontext_t& interrupted) {
    interrupted.uc_mcontext.gregs[REG_EFL] &= ~trap_flag;
}

#endif

}  // namespace selftest
