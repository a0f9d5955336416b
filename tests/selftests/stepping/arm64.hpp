// SPDX-License-Identifier: GPL-2.0-or-later
// Include it through machine.hpp. x86_64.hpp explains the names.
#pragma once

#include <asm/perf_regs.h>
#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#include <csignal>
#include <cstdint>
#include <optional>

#include "harness/process.hpp"

namespace selftest {

inline constexpr std::uint64_t instruction_bytes = 4;

struct Machine {
    static constexpr std::uint64_t sampled_registers =
        1ULL << PERF_REG_ARM64_LR | 1ULL << PERF_REG_ARM64_SP | 1ULL << PERF_REG_ARM64_PC;
    // musl's clears LR and jumps.
    static constexpr bool entry_code_always_calls = false;

    std::uint64_t lr;
    std::uint64_t sp;
    std::uint64_t pc;
    std::uint64_t stack_bytes;
    std::uint64_t top_of_stack;

    std::optional<std::uint64_t> called_since(const Machine& before) const {
        return lr == before.pc + instruction_bytes && lr != pc ? std::optional(lr) : std::nullopt;
    }
};

class Tracee {
public:
    explicit Tracee(const Child& child) : child_(child) {
        iovec place{&registers_, sizeof(registers_)};
        check(ptrace(PTRACE_GETREGSET, child_.pid(), NT_PRSTATUS, &place), "PTRACE_GETREGSET");
    }

    std::uint64_t call_number() const { return registers_.regs[8]; }
    std::uint64_t call_instruction() const { return registers_.pc - instruction_bytes; }

    // A process cannot step itself here.
    bool step_a_batch() const {
        constexpr int steps = 256;
        bool is_running = true;
        for (int step = 0; step < steps && is_running; step++) {
            check(ptrace(PTRACE_SINGLESTEP, child_.pid(), nullptr, nullptr), "PTRACE_SINGLESTEP");
            is_running = child_.stops_with(SIGTRAP);
        }
        return is_running;
    }

private:
    const Child& child_;
    user_regs_struct registers_{};
};

}  // namespace selftest
