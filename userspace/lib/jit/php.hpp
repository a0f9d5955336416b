// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <sframe/jit.h>

#include "elf/elf_file.hpp"

namespace sframe::jit {

// For opcache.so. `protect` is the address of zend_jit_protect().
void describe_php(const ElfFile& elf, std::uint64_t protect, sframe_runtime& runtime);

}  // namespace sframe::jit
