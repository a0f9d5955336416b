// SPDX-License-Identifier: GPL-2.0-or-later
// A small stand-in for the linker, so that an object file can be checked like a linked one.
#pragma once

#include "elf/elf_file.hpp"

namespace sframe::lint {

const Section* find_sframe_section(const ElfFile& elf);

// The address of each section, by index. In an object file they are made up: code and unwind
// data lie apart from each other, and all else is at 0.
std::vector<std::uint64_t> section_addresses(const ElfFile& elf);

// Applies an object file's relocations to `data`, a copy of the section's contents. Returns a
// description of what could not be applied, or nothing.
std::string relocate(const ElfFile& elf, std::span<const std::uint64_t> addresses,
                     const Section& section, std::span<std::uint8_t> data);

}  // namespace sframe::lint
