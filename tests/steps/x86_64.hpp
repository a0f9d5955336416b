// SPDX-License-Identifier: GPL-2.0-or-later
// Include it through machine.hpp.
#pragma once

#include <asm/perf_regs.h>
#include <asm/processor-flags.h>
#include <sys/ptrace.h>
#include <sys/user.h>

#include <csignal>
#include <cstdint>
#include <optional>

#include "support/process.hpp"

namespace selftest {

// The state after a step, as a sample holds it: the registers, and then the top of the stack.
struct Machine {
    static constexpr std::uint64_t sampled_registers = 1 << PERF_REG_X86_SP | 1 << PERF_REG_X86_IP;
    static constexpr bool entry_code_always_calls = true;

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
        // A call to the next instruction only reads the PC, and an instruction that lowers SP can
        // lay bare an old return address.
        const bool has_left = pc < before.pc || pc > top_of_stack;
        return pushed_next && has_left ? std::optional(top_of_stack) : std::nullopt;
    }
};

// A process that ptrace has stopped at a system call.
class Tracee {
public:
    explicit Tracee(const Child& child) : child_(child) {
        check(ptrace(PTRACE_GETREGS, child_.pid(), nullptr, &registers_), "PTRACE_GETREGS");
    }

    std::uint64_t call_number() const { return registers_.orig_rax; }
    std::uint64_t call_instruction() const {
        constexpr std::uint64_t syscall_bytes = 2;
        return registers_.rip - syscall_bytes;
    }

    // Runs a few hundred instructions, each of which raises SIGTRAP. False if the process ends.
    // It handles the signal itself: under emulation, two context switches a step would take twenty
    // times as long.
    bool step_a_batch() {
        if ((registers_.eflags & X86_EFLAGS_TF) != 0) {
            check(kill(child_.pid(), SIGCONT), "kill");
        } else {
            registers_.eflags |= X86_EFLAGS_TF;
            check(ptrace(PTRACE_SETREGS, child_.pid(), nullptr, &registers_), "PTRACE_SETREGS");
            check(ptrace(PTRACE_DETACH, child_.pid(), nullptr, nullptr), "PTRACE_DETACH");
        }
        return child_.stops_with(SIGSTOP);
    }

private:
    const Child& child_;
    user_regs_struct registers_{};
};

}  // namespace selftest
