// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the runtime that a file holds, and what its stepper needs to know of that build.
#pragma once

#include <sframe/jit.h>

#include <string>

#include "elf/elf_file.hpp"

namespace sframe::jit {

// Its kind is 0 if there is none.
sframe_runtime recognise(const ElfFile& elf);
// A packed file has a kind too, but is no runtime.
bool is_runtime(const sframe_runtime& runtime);
// Such as "HotSpot 21".
std::string name_of(const sframe_runtime& runtime);

}  // namespace sframe::jit
