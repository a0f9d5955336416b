// SPDX-License-Identifier: GPL-2.0-or-later
// Gives a linked file a standard .sframe section, in a segment of its own.
// Documentation/architecture.md gives the reasons for its layout.
#pragma once

#include <functional>

#include "base/file.hpp"
#include "fix/rewrite.hpp"

namespace sframe::fix {

// The table, as it must be to lie at an address. Its size must not depend on that.
using Encode = std::function<std::vector<std::uint8_t>(std::uint64_t address)>;

// An unloaded table is dropped, since the module would prefer it. Throws FileError if the file
// cannot take the new one.
Rewrite plan_loadable(const File& file, std::uint64_t table_bytes, const Encode& encode);

}  // namespace sframe::fix
