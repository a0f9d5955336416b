// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "elf/elf_file.hpp"

namespace sframe::symbols {

// The ELF file in .gnu_debugdata, where Fedora and its relatives keep the names that .dynsym
// lacks. Empty if there is none, or it is damaged.
std::optional<ElfFile> read_mini_debug_info(const ElfFile& elf);

}  // namespace sframe::symbols
