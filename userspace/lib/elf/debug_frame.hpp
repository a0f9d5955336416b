// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "elf/elf_file.hpp"

namespace sframe {

// The content of .debug_frame or .zdebug_frame, valid while `elf` lives. Empty if there is none.
// An object file's is not relocated. Throws FileError if it cannot be decompressed.
Bytes find_debug_frame(const ElfFile& elf);

}  // namespace sframe
