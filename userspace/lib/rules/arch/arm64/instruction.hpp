// SPDX-License-Identifier: GPL-2.0-or-later
// One A64 instruction, reduced to where it leads and what it does to the general registers.
#pragma once

#include "arch/arch.hpp"
#include "rules/arch/step.hpp"

namespace sframe::a64 {

inline constexpr std::uint64_t instruction_bytes = 4;
inline constexpr std::int32_t word = 8;

// By DWARF number. The zero register is no_register.
enum Register : std::uint8_t {
    x0 = 0,
    x1 = 1,
    ip0 = 16,  // with the next, what PLTs and veneers jump through
    ip1 = 17,
    first_saved = 19,
    fp = SFRAME_AARCH64_FP,
    lr = SFRAME_AARCH64_RA,
    sp = SFRAME_AARCH64_SP,
    no_register,
};

enum class Flow : std::uint8_t {
    next,
    system_call,
    branch,
    jump,
    call,
    computed_call,
    computed_jump,  // to `from`
    ret,            // likewise
    trap,
    invalid,
};

enum class Effect : std::uint8_t {
    none,
    copy,      // to = from + operand
    constant,  // to = operand
    insert,    // 16 bits of `to`, from bit `second` up, become operand
    add,       // to = from + second
    subtract,
    load,   // to = [from + operand], and second is the next word
    store,  // the reverse
    sign_with_key_a,
    sign_with_key_b,
    authenticate,
};

struct Instruction {
    std::uint64_t address = 0;
    std::int64_t operand = 0;    // or the distance to a target
    std::int32_t writeback = 0;  // added to `from` afterwards
    std::uint32_t clobbers = 0;  // a bit for each register that gets some other value
    Flow flow = Flow::next;
    Effect effect = Effect::none;
    std::uint8_t to = no_register;
    std::uint8_t from = no_register;
    std::uint8_t second = no_register;
    bool is_nop = false;

    std::uint64_t end() const { return address + instruction_bytes; }
    std::uint64_t target() const { return address + operand; }
    bool has_target() const {
        return flow == Flow::branch || flow == Flow::jump || flow == Flow::call;
    }
    bool is_call() const { return flow == Flow::call || flow == Flow::computed_call; }
    // Whether the next instruction always can run.
    bool falls_through() const {
        return flow == Flow::next || flow == Flow::system_call || flow == Flow::branch;
    }
};

Instruction decode(std::uint32_t bits, std::uint64_t address);

// 0, which is no instruction, unless all of it lies in `code`.
std::uint32_t bits_at(Region code, std::uint64_t address);

inline Instruction decode(Region code, std::uint64_t address) {
    return decode(bits_at(code, address), address);
}

Step summarise(const Instruction& instruction);
Step read_step(Region code, std::uint64_t address, bool is_linked);
// In an object file, a jump or a call to itself stands for one to a symbol.
Instruction decode(Region code, std::uint64_t address, bool is_linked);

}  // namespace sframe::a64
