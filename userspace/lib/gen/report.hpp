// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "gen/generate.hpp"

namespace sframe::gen {

// These count padding and stubs as code. The linter's coverage does not, so it leaves them out.
enum class Shares { given, omitted };

// Lines for a terminal: the table's size, what each source gave, and what it lacks.
std::string describe(const ElfFile& elf, const Table& table, bool list_all,
                     Shares shares = Shares::given);

}  // namespace sframe::gen
