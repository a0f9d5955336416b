// SPDX-License-Identifier: GPL-2.0-or-later
// Finds separate debug files in the places where gdb looks. One from another build is not used.
#pragma once

#include <elfutils/libdw.h>

#include <functional>

#include "elf/elf_file.hpp"

namespace sframe {

// Opens a path below something that stands for "/". Empty if there is no such file.
using Root = std::function<std::optional<File>(const std::string& path)>;
// In the order in which to try them.
using Roots = std::vector<Root>;

std::optional<File> own_root(const std::string& path);

Bytes build_id(const ElfFile& elf);  // empty if it has none

// By build id, then by .gnu_debuglink. `path` is that of `elf`. `directories` are like
// /usr/lib/debug, and are tried before it.
std::optional<ElfFile> find_debug_file(const ElfFile& elf, const std::string& path,
                                       const Roots& roots,
                                       std::vector<std::string> directories = {});

// The file to which dwz moved what `dwarf` has in common with others. `owner` holds `dwarf`.
std::optional<ElfFile> find_common_file(const ElfFile& owner, Dwarf* dwarf, const Roots& roots);

}  // namespace sframe
