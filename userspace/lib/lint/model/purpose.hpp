// SPDX-License-Identifier: GPL-2.0-or-later
// Tells apart the files that look like programs, but whose code never runs in a process as it is.
#pragma once

#include "lint/model/binary.hpp"

namespace sframe::lint {

struct Purpose {
    std::string_view what;    // as in "is a kernel module"
    std::string_view cure{};  // for the lack of a table; empty if it surely needs none
};

std::optional<Purpose> other_purpose(const Binary& binary);

// What a file is that is not ELF, from its first bytes. Empty if it is none of those.
std::string_view other_purpose(std::string_view head);

}  // namespace sframe::lint
