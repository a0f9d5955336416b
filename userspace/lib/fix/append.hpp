// SPDX-License-Identifier: GPL-2.0-or-later
// Gives a linked file an unloaded table. No program header changes.
#pragma once

#include "base/file.hpp"
#include "fix/rewrite.hpp"

namespace sframe::fix {

// `contents` is the table and its footer. They replace an earlier one. Throws FileError.
Rewrite plan_append(const File& file, std::vector<std::uint8_t> contents);

}  // namespace sframe::fix
