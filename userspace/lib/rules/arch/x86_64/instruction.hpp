// SPDX-License-Identifier: GPL-2.0-or-later
// An x86-64 instruction, cut down to what it does to the flow of control and to the stack.
#pragma once

#include "base/bytes.hpp"
#include "rules/arch/step.hpp"

namespace sframe::x86 {

// DWARF's numbers
enum Register : std::uint8_t {
    rax,
    rdx,
    rcx,
    rbx,
    rsi,
    rdi,
    rbp,
    rsp,
    r8,
    r9,
    r10,
    r11,
    r12,
    r13,
    r14,
    r15,
    no_register,
};

inline constexpr std::int32_t word = 8;

enum class Flow : std::uint8_t {
    next,
    padding,  // a no-op
    branch,
    branch_if_unequal,
    jump,
    slot_jump,  // through a word at a fixed address, as to another library
    computed_jump,
    call,
    slot_call,
    computed_call,
    system_call,
    ret,
    trap,
    invalid,  // or of no use in user space, and so more likely data
};

// Only whole registers count. Writing a part of one is a clobber.
enum class Effect : std::uint8_t {
    none,
    copy,       // to = from + operand
    load,       // to = [from + operand]
    store,      // [to + operand] = from
    overwrite,  // some bytes at [to + operand] change; `from` is their number
    push,       // of `from`, which can be no_register
    push_slot,  // of a word at a fixed address
    pop,        // into `to`, which can be no_register
    leave,
    swap,
    align,    // `to` is rounded down
    compare,  // `to` with `from`
    zero,     // `to` is cleared
    // These move rsp by `from`, or by [from + operand]. They also count as clobbers.
    lower_sp,
    raise_sp,
    raise_sp_by_slot,
};

struct Instruction {
    std::uint64_t address = 0;
    std::int32_t operand = 0;
    std::uint16_t clobbers = 0;  // a bit for each register that changes in a way not told above
    std::uint16_t pops = 0;    // the bytes of arguments that a return, or a call's callee, removes
    std::uint16_t spares = 0;  // a bit for each register that a call's callee is known not to write
    std::uint8_t length = 1;
    Flow flow = Flow::invalid;
    Effect effect = Effect::none;
    std::uint8_t to = no_register;
    std::uint8_t from = no_register;

    std::uint64_t end() const { return address + length; }
    // Of a direct jump or call; or the address of a slot.
    std::uint64_t target() const { return end() + operand; }

    bool is_branch() const { return flow == Flow::branch || flow == Flow::branch_if_unequal; }
    bool has_target() const { return is_branch() || flow == Flow::jump || flow == Flow::call; }
    bool is_call() const {
        return flow == Flow::call || flow == Flow::slot_call || flow == Flow::computed_call;
    }
    // It stands for several instructions, which jump to `from`.
    bool is_retpoline() const { return flow == Flow::computed_jump && from != no_register; }
    // A call or a system call need not come back.
    bool may_go_on() const { return is_call() || flow == Flow::system_call; }
    bool is_plain() const { return flow == Flow::next || flow == Flow::padding; }
    bool has_effects() const { return effect != Effect::none || clobbers != 0 || is_call(); }
    bool clobbers_register(unsigned reg) const { return (clobbers >> reg & 1) != 0; }
};

Instruction decode(Bytes code, std::uint64_t address);
Instruction decode(Region code, std::uint64_t address, bool is_linked);
Step summarise(const Instruction& instruction);
Step read_step(Region code, std::uint64_t address, bool is_linked);

inline constexpr std::string_view endbr64 = "\xf3\x0f\x1e\xfa";

inline std::string_view skip_endbr64(Bytes code) {
    const std::string_view text = as_text(code);
    return text.starts_with(endbr64) ? text.substr(endbr64.size()) : text;
}

inline bool is_callee_saved(unsigned reg) {
    return reg == rbx || reg == rbp || (reg >= r12 && reg <= r15);
}

}  // namespace sframe::x86
