// SPDX-License-Identifier: GPL-2.0-or-later
// Reduces DWARF expressions to the few forms that real code uses. Others are How::unsupported.
#pragma once

#include <utility>

#include "cfi/cursor.hpp"
#include "cfi/row.hpp"

namespace sframe::cfi {

Cfa reduce_cfa_expression(Cursor expression, const Arch& arch);

// `how` is How::deref if the expression gives the register's address, How::value if its value.
Place reduce_register_expression(Cursor expression, const Arch& arch, How how);

// How::unsupported if the register number or the offset is out of range.
inline Place make_place(How how, std::uint64_t base, std::int64_t offset) {
    if (base > SFRAME_BASE_CFA || !std::in_range<s32>(offset)) {
        return {.how = How::unsupported};
    }
    return {.offset = static_cast<s32>(offset), .base = static_cast<u8>(base), .how = how};
}

}  // namespace sframe::cfi
