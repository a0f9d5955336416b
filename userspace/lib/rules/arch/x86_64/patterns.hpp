// SPDX-License-Identifier: GPL-2.0-or-later
// Tests on a few bytes of code, for code that is known by its form.
#pragma once

#include "rules/rule_map.hpp"

namespace sframe::x86 {

std::uint64_t skip_entry_stub(Region entry);
std::size_t count_foreign_returns(Bytes code);
bool runs_on(Bytes end_of_function);
bool looks_like_plt(Bytes code);
bool is_coroutine_base(Bytes function, const sframe_rule& first_rule);

// The size of the return from a signal handler with which `code` starts, or 0.
std::size_t sigreturn_size(Bytes code);

}  // namespace sframe::x86
