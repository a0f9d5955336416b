// SPDX-License-Identifier: GPL-2.0-or-later
// Where generate() gets rules from. Each source adds only what the encoder does not cover yet.
#pragma once

#include "gen/generate.hpp"

namespace sframe::gen {

// The executable segments, as the module sees them.
sframe_code code_of(const ElfFile& elf);
bool is_in_code(const sframe_code& code, Range range);

// The first part of `range` that none of the sorted `covered` ranges has. It can be empty.
Range first_gap(std::span<const Range> covered, Range range);

// This one comes first, and records in `table` what it leaves out.
void add_from_cfi(const ElfFile& elf, Dialect dialect, Encoder& encoder, Table& table);
void add_linker_stubs(const ElfFile& elf, Encoder& encoder);
void add_from_own_table(const ElfFile& elf, Encoder& encoder);
void add_entry_point(const ElfFile& elf, Encoder& encoder);

}  // namespace sframe::gen
