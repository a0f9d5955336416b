// SPDX-License-Identifier: GPL-2.0-or-later
#include "steps/native/jit_shadow.hpp"

namespace selftest {

void JitShadow::advance(const user_regs_struct&, std::uint64_t code, const user_regs_struct& now,
                        std::uint64_t) {
    const bool calls = (code & 0xfc000000) == 0x94000000 || (code & 0xfffffc1f) == 0xd63f0000;
    const bool loads_lr_from_table = (code & 0xffe0fc1f) == 0xf860781e;
    const bool is_computed_jump = (code & 0xfffffc1f) == 0xd61f0000;
    if (calls || loads_lr_from_table) {
        frames_.push_back({now.regs[30], false});
        is_half_made_ |= loads_lr_from_table;
    } else if (!frames_.empty() && now.pc == frames_.back().return_address &&
               (cpu::is_return(code) || is_computed_jump)) {
        frames_.pop_back();
    } else if (is_computed_jump) {
        is_half_made_ = false;
    }
}

}  // namespace selftest
