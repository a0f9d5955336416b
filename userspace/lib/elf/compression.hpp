// SPDX-License-Identifier: GPL-2.0-or-later
// Debug sections, which are not loaded and so may be compressed, with zlib or zstd.
#pragma once

#include "elf/die_index.hpp"
#include "elf/elf_file.hpp"

namespace sframe {

// Valid while `elf` lives. Throws FileError if it cannot be decompressed.
Bytes expanded_contents(const ElfFile& elf, const Section& section);

// Null if the file has no DWARF that can be read.
DwarfPtr begin_dwarf(const ElfFile& elf);

}  // namespace sframe
