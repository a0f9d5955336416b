// SPDX-License-Identifier: GPL-2.0-or-later
// Tells apart the files that look like programs, but whose code never runs in a process as it is.
#pragma once

#include "lint/model/binary.hpp"

namespace sframe::lint {

// What such a file is, as in "is a kernel module". Empty for any other.
std::string_view other_purpose(const Binary& binary);

// The same for a file that is not ELF, from its first bytes.
std::string_view other_purpose(std::string_view head);

}  // namespace sframe::lint
