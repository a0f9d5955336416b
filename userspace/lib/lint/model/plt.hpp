// SPDX-License-Identifier: GPL-2.0-or-later
// x86-64 PLT stubs use so few instructions that their code can stand in for missing headers or CFI.
#pragma once

#include "cfi/row.hpp"

namespace sframe::lint {

bool looks_like_plt(Bytes code);

// A row for each instruction up to the first unknown one. Padding gets none.
std::vector<cfi::Row> plt_rows(Bytes code, std::uint64_t address);

}  // namespace sframe::lint
