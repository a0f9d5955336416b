// SPDX-License-Identifier: GPL-2.0-or-later
// What kernels and dynamic loaders take for granted in a file's segments. Linkers see to it, and
// tools that rewrite a linked file can fail to.
#pragma once

#include "elf/elf_file.hpp"

namespace sframe {

// Whether it is a dynamic loader, such as ld.so.
bool is_interpreter(const ElfFile& elf);

// Whether it unpacks its real code into memory when it starts.
bool is_packed(const ElfFile& elf);

// Linux before 5.18 tells a program that its headers lie as far from its first byte in memory as
// in the file, and a dynamic loader looks there for its own. True if that would be wrong.
bool has_misplaced_headers(const ElfFile& elf);

// In a dynamic loader, Linux before 6.7 zeroes the .bss of the last segment only.
bool has_unzeroed_bss(const ElfFile& elf);

}  // namespace sframe
