// SPDX-License-Identifier: GPL-2.0-or-later
// One row of DWARF call frame information, cut down to the registers that a stack walk needs.
#pragma once

#include <cstdint>

#include "arch/arch.hpp"

namespace sframe::cfi {

enum class How : std::uint8_t {
    same,         // no rule: the register still has the caller's value
    value,        // base + offset
    deref,        // the word at base + offset
    undefined,    // for the return address, this marks the outermost frame
    unsupported,  // an expression of no form that is known here, or a huge offset
};

struct Place {
    std::int32_t offset = 0;
    std::uint8_t base = 0;  // a DWARF register number, or SFRAME_BASE_CFA
    How how = How::same;

    bool operator==(const Place&) const = default;
};

// A PLT's rule: the CFA grows by `extra` wherever PC % period >= switch_at.
struct Stubs {
    std::uint8_t period = 0;  // 0: the rule does not depend on the PC
    std::uint8_t switch_at = 0;
    std::int16_t extra = 0;

    bool operator==(const Stubs&) const = default;
};

// base + offset, or [base + offset + index_register * index_scale] + addend. With a hop, it is
// [[base + offset] + hop] + addend.
struct Cfa {
    Place place{.how = How::unsupported};
    std::int16_t addend = 0;
    std::uint8_t index_register = 0;
    std::uint8_t index_scale = 0;  // 0: there is no index
    std::optional<std::int16_t> hop;
    Stubs stubs;

    bool operator==(const Cfa&) const = default;
};

struct Places {
    Cfa cfa;
    Place ra;
    Place fp;
    Place sp;  // How::same means that the caller's SP is the CFA, as it nearly always is
    bool ra_signed = false;

    bool operator==(const Places&) const = default;
};

// The places for the addresses in [start, end), which is never empty.
struct Row : Places {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    bool signal = false;
};

// The rule at `pc`, in the form that the core decodes SFrame to, so that equal rules have equal
// bytes. Its kind is SFRAME_RULE_NONE if that form cannot hold it. A rule for SP becomes the CFA.
sframe_rule to_rule(const Row& row, std::uint64_t pc);

// Where the rule at `pc` stops applying. That is row.end, except among PLT stubs.
std::uint64_t rule_end(const Row& row, std::uint64_t pc);

}  // namespace sframe::cfi
