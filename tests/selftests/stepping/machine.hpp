// SPDX-License-Identifier: GPL-2.0-or-later
// All that stepping needs to know about the architecture.
#pragma once

#include <asm/perf_regs.h>
#include <asm/processor-flags.h>
#include <sys/ptrace.h>
#include <sys/user.h>

#include <cstdint>
#include <optional>

#include "harness/process.hpp"

#ifndef __x86_64__
#error "stepping knows only x86-64"
#endif

namespace selftest {

// The state after a step, as a sample holds it: the registers, and then the top of the stack.
struct Machine {
    static constexpr std::uint64_t sampled_registers = 1 << PERF_REG_X86_SP | 1 << PERF_REG_X86_IP;

    std::uint64_t sp;
    std::uint64_t pc;
    std::uint64_t stack_bytes;
    std::uint64_t top_of_stack;

    // If the one instruction since `before` was a call, its return address.
    std::optional<std::uint64_t> called_since(const Machine& before) const {
        constexpr std::uint64_t longest_instruction = 15;
        const bool pushed_next = sp == before.sp - sizeof(top_of_stack) &&
                                 top_of_stack > before.pc &&
                                 top_of_stack - before.pc <= longest_instruction;
        // A call to the next instruction only reads the PC.
        return pushed_next && top_of_stack != pc ? std::optional(top_of_stack) : std::nullopt;
    }
};

// A process that ptrace has stopped at a system call.
class SystemCallStop {
public:
    explicit SystemCallStop(pid_t pid) : pid_(pid) {
        check(ptrace(PTRACE_GETREGS, pid_, nullptr, &registers_), "PTRACE_GETREGS");
    }

    std::uint64_t number() const { return registers_.orig_rax; }
    std::uint64_t instruction() const {
        constexpr std::uint64_t syscall_bytes = 2;
        return registers_.rip - syscall_bytes;
    }

    // From here on, each instruction raises SIGTRAP. The process handles that itself: under
    // emulation, two context switches a step would take twenty times as long.
    void release_stepping() {
        registers_.eflags |= X86_EFLAGS_TF;
        check(ptrace(PTRACE_SETREGS, pid_, nullptr, &registers_), "PTRACE_SETREGS");
        check(ptrace(PTRACE_DETACH, pid_, nullptr, nullptr), "PTRACE_DETACH");
    }

private:
    pid_t pid_;
    user_regs_struct registers_{};
};

}  // namespace selftest
