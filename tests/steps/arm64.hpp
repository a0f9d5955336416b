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

#include "support/process.hpp"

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
    explicit Tracee(const Child& child) : child_(child) { transfer(PTRACE_GETREGSET, registers_); }

    std::uint64_t call_number() const { return registers_.regs[8]; }
    std::uint64_t call_instruction() const { return registers_.pc - instruction_bytes; }

    // A process cannot step itself here.
    bool step_a_batch() const {
        constexpr int steps = 256;
        bool is_running = true;
        for (int step = 0; step < steps && is_running; step++) {
            perform_exclusive_store();
            check(ptrace(PTRACE_SINGLESTEP, child_.pid(), nullptr, nullptr), "PTRACE_SINGLESTEP");
            is_running = child_.stops_with(SIGTRAP);
        }
        return is_running;
    }

private:
    void transfer(__ptrace_request direction, user_regs_struct& registers) const {
        iovec place{&registers, sizeof(registers)};
        check(ptrace(direction, child_.pid(), NT_PRSTATUS, &place), "transfer of registers");
    }

    // Each trap makes the next stxr fail, so its loop would never end. One thread has no rival.
    void perform_exclusive_store() const {
        constexpr std::uint32_t zero_register = 31;
        user_regs_struct now{};
        transfer(PTRACE_GETREGSET, now);
        const std::uint32_t bits = ptrace(PTRACE_PEEKTEXT, child_.pid(), now.pc, nullptr);
        if ((bits & 0x3fe00000) != 0x08000000) {
            return;
        }
        const auto field = [&](int shift) { return bits >> shift & zero_register; };
        std::uint64_t value = field(0) == zero_register ? 0 : now.regs[field(0)];
        const std::uint64_t address = field(5) == zero_register ? now.sp : now.regs[field(5)];
        const iovec from{&value, std::size_t{1} << (bits >> 30)};
        const iovec to{reinterpret_cast<void*>(address), from.iov_len};
        check(process_vm_writev(child_.pid(), &from, 1, &to, 1, 0), "process_vm_writev");
        now.regs[field(16)] = 0;
        now.pc += instruction_bytes;
        transfer(PTRACE_SETREGSET, now);
    }

    const Child& child_;
    user_regs_struct registers_{};
};

}  // namespace selftest
