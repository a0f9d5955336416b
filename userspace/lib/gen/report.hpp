// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "gen/generate.hpp"

namespace sframe::gen {

// Lines for a terminal: the table's size, what each source gave, and what it lacks.
std::string describe(const ElfFile& elf, const Table& table, bool list_all);

}  // namespace sframe::gen
