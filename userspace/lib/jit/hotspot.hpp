// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <sframe/jit.h>

#include "elf/elf_file.hpp"

namespace sframe::jit {

// `structs` is the address of gHotSpotVMStructs. See steppers/runtimes.h for the result.
void describe_hotspot(const ElfFile& elf, std::uint64_t structs, sframe_runtime& runtime);

}  // namespace sframe::jit
