// SPDX-License-Identifier: GPL-2.0-or-later
// From an ELF file to an SFrame table for it.
#pragma once

#include <string_view>
#include <vector>

#include "elf/elf_file.hpp"
#include "gen/encoder.hpp"

namespace sframe::gen {

// Code that has CFI, and is not in the table.
struct Omission {
    Range range;
    std::string_view reason;
};

struct Table : Encoded {
    std::uint64_t address = 0;  // of the section: the first page after the file's segments
    RuleMap rules;

    std::size_t own_functions = 0;       // from the file's own .sframe
    std::size_t inferred_functions = 0;  // from the instructions
    std::vector<Omission> omissions;
    std::size_t unreadable_entries = 0;  // of .eh_frame
};

// Null unless the file is for an architecture whose stacks the module walks.
const Arch* supported_arch(const ElfFile& elf);
// Throws FileError for anything but an executable or shared library of such an architecture.
const Arch& require_supported(const ElfFile& elf);

// Rules come from .eh_frame. Where it has none, they come from the instructions of linker stubs,
// then from the file's own .sframe, and last the entry point is marked. Throws FileError.
Table generate(const ElfFile& elf, Dialect dialect);

// What the module makes of `table` when it is supplied.
Verdict compile_generated(const ElfFile& elf, const Table& table);

// Whether the module accepts the file's own table, and finds in it every rule that `table` has.
bool own_table_is_enough(const ElfFile& elf, const Table& table);

// A small ELF file that holds the table and nothing else.
std::vector<std::uint8_t> table_file(const ElfFile& elf, const Table& table);

}  // namespace sframe::gen
