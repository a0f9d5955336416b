// SPDX-License-Identifier: GPL-2.0-or-later
// Where a file's instructions are.
#pragma once

#include "elf/elf_file.hpp"

namespace sframe {

// An executable section, or without section headers an executable segment, which can hold data too.
struct Code : Range {
    std::uint64_t file_offset = 0;
    std::string_view name;

    bool is_plt() const { return name.starts_with(".plt") || name == ".iplt"; }
};

bool is_code(const Section& section);

// Sorted, disjoint and within the file. An object file's sections have no addresses of their own,
// so for one, `addresses` gives them by index.
std::vector<Code> find_code(const ElfFile& elf, std::span<const std::uint64_t> addresses = {});

}  // namespace sframe
