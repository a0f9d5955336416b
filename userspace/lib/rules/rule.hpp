// SPDX-License-Identifier: GPL-2.0-or-later
// An unwind rule, in the core's own form, and when two of them mean the same.
#pragma once

#include <cstring>
#include <string>

#include "arch/arch.hpp"

namespace sframe {

// Flags of a rule that only the tools know. No table holds them.
inline constexpr std::uint8_t rule_signed_with_key_b = 0x40;
inline constexpr std::uint8_t rule_fp_undefined = 0x80;  // no caller needs it, so any FP is right

// Just after a call, plus what has been pushed since: CFA = SP + `cfa_offset`.
sframe_rule sp_rule(const Arch& arch, std::int32_t cfa_offset);
sframe_rule outermost_rule();
// For the trampoline to which a signal handler returns.
sframe_rule sigreturn_rule(const Arch& arch);

struct RuleParts {
    bool cfa = false;
    bool ra = false;
    bool fp = false;
    bool anchor = false;
    bool signal = false;
    bool clone = false;
    bool signing_key = false;

    bool any() const { return cfa || ra || fp || anchor || signal || clone || signing_key; }
};

// The parts in which `found` would take a walk elsewhere than `expected`, however each is spelt.
RuleParts differences(const Arch& arch, const sframe_rule& found, const sframe_rule& expected);

inline bool same_rule(const Arch& arch, const sframe_rule& found, const sframe_rule& expected) {
    return !differences(arch, found, expected).any();
}

// "CFA=sp+16 RA=[CFA-8] FP=same", where "[x]" is the word in memory at x.
std::string describe(const Arch& arch, const sframe_rule& rule,
                     RuleParts parts = {.cfa = true, .ra = true, .fp = true});

inline bool same_bytes(const sframe_rule& left, const sframe_rule& right) {
    return std::memcmp(&left, &right, sizeof(left)) == 0;
}

}  // namespace sframe
