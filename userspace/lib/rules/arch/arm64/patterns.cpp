// SPDX-License-Identifier: GPL-2.0-or-later
#include "rules/arch/arm64/patterns.hpp"

#include <algorithm>

#include "rules/arch/arm64/instruction.hpp"

namespace sframe::a64 {
namespace {

constexpr std::uint32_t nop = 0xd503201f;
constexpr std::uint32_t bti_c = 0xd503245f;
constexpr std::uint8_t call_number_register = 8;

bool sets_call_number(const Instruction& instruction, std::int64_t number) {
    return instruction.effect == Effect::constant && instruction.to == call_number_register &&
           instruction.operand == number;
}

}  // namespace

// Haskell's stack pointer is x20, and its code returns by "ldr xN, [x20]; br xN".
std::size_t count_foreign_returns(Bytes code) {
    constexpr std::uint32_t load = 0xf9400280, jump = 0xd61f0000, register_mask = 0x1f;
    std::size_t count = 0;
    for (std::uint64_t at = 0; at < code.size(); at += instruction_bytes) {
        const std::uint32_t bits = bits_at({code, 0}, at);
        count += (bits & ~register_mask) == load &&
                 bits_at({code, 0}, at + instruction_bytes) == (jump | (bits & register_mask) << 5);
    }
    return count;
}

bool ends_as_resolver(Region function) {
    constexpr std::uint32_t br_x16 = 0xd61f0200;
    const std::uint64_t last = function.range().end - instruction_bytes;
    if (bits_at(function, last) != br_x16) {
        return false;
    }
    const Instruction pop = decode(function, last - instruction_bytes);
    return pop.effect == Effect::load && pop.from == sp && pop.to == ip1 && pop.second == lr;
}

bool runs_on(Bytes end_of_function) {
    return decode({end_of_function, 0}, end_of_function.size() - instruction_bytes).falls_through();
}

bool looks_like_plt(Bytes code) {
    constexpr std::uint32_t push_for_resolver = 0xa9bf7bf0;  // stp x16, x30, [sp, -16]!
    constexpr std::uint32_t autia1716 = 0xd503219f;
    constexpr std::uint32_t for_stubs = 1U << ip0 | 1U << ip1;
    bool jumps = false;
    for (std::uint64_t at = 0; at < code.size(); at += instruction_bytes) {
        const std::uint32_t bits = bits_at({code, 0}, at);
        const Instruction next = decode(bits, at);
        const bool is_jump = next.flow == Flow::computed_jump && next.from == ip1;
        const bool finds_target =
            next.to == ip0 || next.to == ip1 || (next.clobbers & for_stubs) != 0;
        if (!is_jump && !finds_target && bits != nop && bits != bti_c && bits != autia1716 &&
            bits != push_for_resolver) {
            return false;
        }
        jumps |= is_jump;
    }
    return jumps;
}

// No caller passes anything in x19, so code that starts by reading it is not called.
bool is_coroutine_base(Bytes function, const sframe_rule& first_rule) {
    const Region code{function, 0};
    const Instruction first = decode(code, skip_landing_pad(code, 0));
    return first.effect == Effect::copy && first.to == x0 && first.from == first_saved &&
           same_rule(arm64(false), first_rule, sp_rule(arm64(false), 0));
}

std::uint64_t skip_landing_pad(Region code, std::uint64_t address) {
    while (bits_at(code, address) == nop || bits_at(code, address) == bti_c) {
        address += instruction_bytes;
    }
    return address;
}

bool calls_clone(Region code, std::uint64_t address) {
    constexpr std::int64_t clone = 220, clone3 = 435;
    constexpr int max_distance = 8;
    for (int distance = 1; distance <= max_distance; distance++) {
        const Instruction before = decode(code, address - distance * instruction_bytes);
        if (before.flow != Flow::next || before.to == call_number_register) {
            return sets_call_number(before, clone) || sets_call_number(before, clone3);
        }
    }
    return false;
}

bool calls_sigreturn(Region code, std::uint64_t address) {
    constexpr std::int64_t rt_sigreturn = 139;
    return sets_call_number(decode(code, address - instruction_bytes), rt_sigreturn);
}

}  // namespace sframe::a64
