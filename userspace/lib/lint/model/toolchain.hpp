// SPDX-License-Identifier: GPL-2.0-or-later
// How a file was made, by the marks that tools leave in it.
#pragma once

#include "elf/elf_file.hpp"

namespace sframe::lint {

// Empty for GNU ld, which leaves no mark.
std::string_view other_linker(const ElfFile& elf);
// wild does, and mold from 2.42 on. They drop tables of other versions.
bool linker_merges_version_3(const ElfFile& elf);
// "rustc" or "Go's toolchain", which write no SFrame whatever their flags; or empty.
std::string_view compiler_without_sframe(const ElfFile& elf);
bool has_clang_code(const ElfFile& elf);
bool has_cfi(const ElfFile& elf);
bool went_through_bolt(const ElfFile& elf);
bool has_unloaded_table(const ElfFile& elf);
bool went_through_fix(const ElfFile& elf);
bool lost_its_section(const ElfFile& elf);

// BOLT leaves the old code under this name. A function that it moved has no symbol there.
inline constexpr std::string_view bolt_old_code = ".bolt.org.text";

}  // namespace sframe::lint
