// SPDX-License-Identifier: GPL-2.0-or-later
// Tests on a few instructions, for code that is known by its form.
#pragma once

#include "rules/rule_map.hpp"

namespace sframe::a64 {

std::size_t count_foreign_returns(Bytes code);
bool runs_on(Bytes end_of_function);
bool looks_like_plt(Bytes code);
bool is_coroutine_base(Bytes function, const sframe_rule& first_rule);

// The first address from here on that holds neither a no-op nor a landing pad for branches.
std::uint64_t skip_landing_pad(Region code, std::uint64_t address);
// It pops what a PLT has pushed, and jumps. CFI can leave those two words out of the frame.
bool ends_as_resolver(Region function);
// These are about the system call at `address`, whose number is set shortly before.
bool calls_clone(Region code, std::uint64_t address);
bool calls_sigreturn(Region code, std::uint64_t address);

}  // namespace sframe::a64
