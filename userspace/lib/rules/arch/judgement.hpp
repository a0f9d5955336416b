// SPDX-License-Identifier: GPL-2.0-or-later
// What a frame that was found from the instructions says of a rule from another source.
#pragma once

#include <cstdint>

namespace sframe {

enum class Truth : std::uint8_t {
    right,
    unknown,  // the rule has a form that the frame cannot follow
    lost,     // it relies on a register or a slot that is not known to hold what it should
    wrong,    // that is known to hold something else
};

struct Judgement {
    Truth cfa = Truth::unknown;
    Truth ra = Truth::unknown;
    Truth fp = Truth::unknown;

    bool is_wrong() const {
        return cfa == Truth::wrong || ra == Truth::wrong || fp == Truth::wrong;
    }
};

inline bool needs_mending(Truth truth) {
    return truth == Truth::lost || truth == Truth::wrong;
}

}  // namespace sframe
