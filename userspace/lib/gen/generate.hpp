// SPDX-License-Identifier: GPL-2.0-or-later
// From an ELF file to an SFrame table for it.
#pragma once

#include <string_view>
#include <vector>

#include "gen/program.hpp"

namespace sframe::gen {

// Code that is not in the table.
struct Omission {
    Range range;
    std::string_view reason;
};

// How many bytes of code have their rules from each source.
struct Sources {
    std::uint64_t eh_frame = 0;
    std::uint64_t go_table = 0;
    std::uint64_t debug_frame = 0;
    std::uint64_t own_table = 0;
    std::uint64_t instructions = 0;
    std::uint64_t corrected = 0;  // among the first four, overruled by the instructions

    std::uint64_t total() const {
        return eh_frame + go_table + debug_frame + own_table + instructions;
    }
};

// Where the file's own .sframe comes among the sources.
enum class OwnTable {
    before_instructions,
    last,  // so a table that is written into the file gives the same table again
    unused,
};

struct Table : Encoded {
    std::uint64_t address = 0;  // of the section: the first page after the file's segments
    RuleMap rules;
    std::vector<CheckedFunction> checked;

    std::uint64_t code_bytes = 0;
    Sources sources;
    std::vector<Range> corrections;      // where the instructions overruled another source
    std::vector<Omission> omissions;     // it has a rule, which could not be read or encoded
    std::vector<Range> uncovered;        // no source has a rule; padding is left out
    std::size_t unreadable_entries = 0;  // of the CFI
    std::string debug_frame_problem;     // why none of it could be read, as in a FileError
};

// Rules come from .eh_frame, .gopclntab, .debug_frame, the file's own .sframe and the
// instructions, each where those before it have none. Every function is checked against its
// instructions. Throws FileError.
Table generate(const ElfFile& elf, Dialect dialect, OwnTable own = OwnTable::before_instructions);

// What the module makes of `table` when it is supplied.
Verdict compile_generated(const ElfFile& elf, const Table& table);

// Whether the module accepts the file's own table, and finds in it every rule that `table` has,
// and none that `table` has withdrawn.
bool own_table_is_enough(const ElfFile& elf, const Table& table);

// A small ELF file that holds the table and nothing else.
std::vector<std::uint8_t> table_file(const ElfFile& elf, const Table& table);

}  // namespace sframe::gen
