// SPDX-License-Identifier: GPL-2.0-or-later
// What a file holds beyond what its headers describe.
#pragma once

#include "base/file.hpp"

namespace sframe::fix {

// Whether all of `range`, apart from `exceptions`, is zero.
bool is_blank(const File& file, Range range, std::vector<Range> exceptions = {});

// Throws FileError if data follows `end`. Whoever appended it finds it from the start of the file
// or from its end, and a file that grows cannot suit both.
void refuse_appended_data(const File& file, std::uint64_t end, bool has_sections);

}  // namespace sframe::fix
