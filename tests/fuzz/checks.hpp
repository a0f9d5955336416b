// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <cstdlib>

#include "core/core.hpp"

inline constexpr std::uint64_t max_bytes = 1 << 20;

inline void require(bool condition) {
    if (!condition) {
        std::abort();
    }
}

// What the walker takes for granted.
inline void require_usable(const sframe_rule* rule) {
    if (rule && rule->kind != SFRAME_RULE_OUTERMOST) {
        require(rule->kind == SFRAME_RULE_STEP);
        require(rule->cfa.how != SFRAME_SAME && rule->cfa.base != SFRAME_BASE_CFA);
        require(rule->index_reg < SFRAME_AMD64_RA && rule->index_shift <= 3);
    }
}
