// SPDX-License-Identifier: GPL-2.0-or-later
// Tells the module what a parser has made of a file.
#pragma once

#include <span>

#include "supply/child.hpp"
#include "supply/supply.hpp"

namespace sframe::supply {

struct Answer {
    Outcome outcome;
    sframe_error error = SFRAME_ERR_OK;
};

// Gives the file's table, or throws ChildError.
using Generator = std::function<GeneratedTable()>;

inline bool needs_parser(const StandIn& stand_in) {
    return stand_in.file.source != SFRAME_SOURCE_SUPPLIED;
}

// Supplies a table if the file needs one, at the cost of the first of `payers` who has room. A
// failure is part of the result, and the module is told its cause.
Answer answer(const Device& device, const StandIn& stand_in, const Generator& generate,
              std::span<const uid_t> payers, std::uint32_t flags = 0);

}  // namespace sframe::supply
