// SPDX-License-Identifier: GPL-2.0-or-later
// A value that straight code computes, in the form that an extended rule can hold for its CFA.
#pragma once

#include <optional>
#include <vector>

#include "rules/rule.hpp"

namespace sframe {

// A register's value at the start, then each load in turn, less a depth, plus an addend.
struct Formula {
    std::optional<std::uint8_t> base = {};  // without one, nothing is known
    std::vector<std::int64_t> loads = {};
    std::optional<std::int64_t> depth_slot = {};  // from SP at the start
    std::int64_t addend = 0;

    Formula plus(std::int64_t constant) const;
    Formula loaded() const;
    Formula minus(const Formula& depth, const Arch& arch) const;

    std::optional<sframe_rule> as_cfa(const Arch& arch) const;
};

}  // namespace sframe
