// SPDX-License-Identifier: GPL-2.0-or-later
// Writes a rule map as an SFrame section: the inverse of the core's decoder.
#pragma once

#include <cstdint>
#include <vector>

#include "rules/rule_map.hpp"

namespace sframe::gen {

enum class Dialect {
    version2,  // no flexible rows, signal frames or outermost frames
    standard,  // version 3
    extended,  // may use SFRAME_FDE_EXTENDED, so only our own module and tools read it
};

inline unsigned version_of(Dialect dialect) {
    return dialect == Dialect::version2 ? SFRAME_V2 : SFRAME_V3;
}

struct Encoded {
    std::vector<std::uint8_t> section;
    std::vector<Range> functions;  // in address order
    std::size_t rows = 0;
};

// A function whose rules agree with its instructions. Only the extended dialect can say so.
struct CheckedFunction : Range {
    sframe_saves saves;
};

bool can_encode(const Arch& arch, Dialect dialect, const sframe_rule& rule);

// The section, as it must be to lie at `address`. A rule that cannot be encoded leaves its
// addresses uncovered, and a function becomes several where one cannot hold it. Throws
// std::length_error past what its fields can hold, and std::invalid_argument for a
// big-endian ABI. `checked` is in order of address, and yields to the saves of a rule that has its
// own.
Encoded encode(const Arch& arch, Dialect dialect, const RuleMap& rules, std::uint64_t address,
               std::span<const CheckedFunction> checked = {});

}  // namespace sframe::gen
