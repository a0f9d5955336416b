// SPDX-License-Identifier: GPL-2.0-or-later
// What the dynamic loader reads. It needs no section headers.
#pragma once

#include "elf/elf_file.hpp"

namespace sframe {

// Each is empty when the file has none. The paths are as written: lists with colons and $ORIGIN.
struct DynamicInfo {
    std::string interpreter;
    std::string soname;
    std::vector<std::string> needed;
    std::string rpath;
    std::string runpath;
};

DynamicInfo read_dynamic(const ElfFile& elf);

struct DynamicSymbols {
    Elf_Data* symbols = nullptr;  // for gelf_getsym; null if there are none
    Bytes strings;
};

DynamicSymbols find_dynamic_symbols(const ElfFile& elf);

// A word that the loader sets to the load address plus a constant. The file can hold 0 there.
struct RelativePointer {
    std::uint64_t address;
    std::uint64_t value;  // at link time
};

// Of a 64-bit file.
std::vector<RelativePointer> read_relative_pointers(const ElfFile& elf);

// The string at an offset of a string table; empty if that is outside the table.
std::string_view string_at(Bytes table, std::uint64_t offset);

}  // namespace sframe
