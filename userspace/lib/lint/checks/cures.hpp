// SPDX-License-Identifier: GPL-2.0-or-later
// Cures that the lint rules of several checks share. A report gives each only once.
#pragma once

#include <string_view>

namespace sframe::lint {

inline constexpr std::string_view use_gnu_ld =
    "Link with GNU ld (`-fuse-ld=bfd`) from the same binutils release as the assembler.";
inline constexpr std::string_view rebuild =
    "Build the file again with `as` and `ld` from one binutils release. If the defect stays, check "
    "the file before and after each post-link step, and report the tool that causes it.";
inline constexpr std::string_view check_segments =
    "Remove the linker script's `PHDRS` entry for it, or the post-link step that moved it.";
inline constexpr std::string_view copy_again = "Copy or build the file again.";

}  // namespace sframe::lint
