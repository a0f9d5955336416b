// SPDX-License-Identifier: GPL-2.0-or-later
// What a file holds beyond what its headers describe.
#pragma once

#include "base/file.hpp"

namespace sframe::fix {

// Whether all of `range`, apart from `exceptions`, is zero.
bool is_blank(const File& file, Range range, std::vector<Range> exceptions = {});

// How much of the file a rewrite keeps, given the `end` of what stays. The parts that are
// `replaced` are cut off if they come last, so that a file does not grow with each rewrite.
//
// Throws FileError if other data follows them all. Whoever appended it finds it from the start of
// the file or from its end, and a file that grows cannot suit both.
std::uint64_t bytes_to_keep(const File& file, std::uint64_t end, const std::vector<Range>& replaced,
                            bool has_sections);

}  // namespace sframe::fix
