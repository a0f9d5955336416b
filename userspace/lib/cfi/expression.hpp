// SPDX-License-Identifier: GPL-2.0-or-later
// Reduces DWARF expressions to the few forms that real code uses. Others are How::unsupported.
#pragma once

#include "cfi/cursor.hpp"
#include "cfi/row.hpp"

namespace sframe::cfi {

Cfa reduce_cfa_expression(Cursor expression, const Arch& arch);

// `how` is How::deref if the expression gives the register's address, How::value if its value.
Place reduce_register_expression(Cursor expression, const Arch& arch, How how);

// How::unsupported if the register number or the offset is out of range.
Place make_place(How how, std::uint64_t base, std::int64_t offset);

}  // namespace sframe::cfi
