// SPDX-License-Identifier: GPL-2.0-or-later
#include "steps/native/jit_shadow.hpp"

#include <utility>

#include "steps/machine.hpp"

namespace selftest {
namespace {

constexpr std::uint64_t word = 8;

// mov (%r10,%reg,8), %reg
bool loads_from_table(std::uint64_t code) {
    return (code & 0xc7c7fff9) == 0xc2048b49;
}

bool is_computed_jump(std::uint64_t code) {
    return (((code & 0xf0) == 0x40 ? code >> 8 : code) & 0x38ff) == 0x20ff;
}

// "call 1f; jmp 2f; 1:", or the call that converts a native method's result before its frame goes.
bool calls_subroutine(std::uint64_t code) {
    return (code & 0xffff'ffffffff) == 0xe900'000005e8 || code == 0xc9f85d8b'4cd3ff41;
}

}  // namespace

void JitShadow::advance(const user_regs_struct& before, std::uint64_t code,
                        const user_regs_struct& now, std::uint64_t top_of_stack) {
    const Machine state{
        .sp = now.rsp, .pc = now.rip, .stack_bytes = word, .top_of_stack = top_of_stack};
    const bool has_loaded = std::exchange(has_loaded_from_table_, loads_from_table(code));
    if (const auto return_address = state.called_since(
            {.sp = before.rsp, .pc = before.rip, .stack_bytes = 0, .top_of_stack = 0})) {
        frames_.push_back({*return_address, calls_subroutine(code)});
    } else if (has_loaded && now.rsp == before.rsp - word) {
        frames_.push_back({top_of_stack, false});
        is_half_made_ = true;
    } else if (!frames_.empty() && now.rip == frames_.back().return_address &&
               (cpu::is_return(code) || is_computed_jump(code))) {
        frames_.pop_back();
    } else if (is_computed_jump(code)) {
        is_half_made_ = false;
    }
}

}  // namespace selftest
