// SPDX-License-Identifier: GPL-2.0-or-later
// Where a new table goes in a linked file. Documentation/lint.md gives the reasons.
#pragma once

#include <functional>

#include "fix/headers.hpp"

namespace sframe::fix {

// The new file is the first `kept_bytes` of the old, then zeros, with the patches over both.
struct Rewrite {
    std::uint64_t kept_bytes = 0;
    std::vector<Patch> patches;

    std::uint64_t size() const;
};

// The table, as it must be to lie at an address. Its size must not depend on that.
using Encode = std::function<std::vector<std::uint8_t>(std::uint64_t address)>;

// Throws FileError if the file cannot take it.
Rewrite plan_rewrite(const File& file, std::uint64_t table_bytes, const Encode& encode);

}  // namespace sframe::fix
