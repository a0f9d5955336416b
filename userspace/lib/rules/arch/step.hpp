// SPDX-License-Identifier: GPL-2.0-or-later
// An instruction in terms that suit every architecture. Registers go by their DWARF numbers.
#pragma once

#include <array>
#include <cstdint>

namespace sframe {

struct Step {
    enum Kind : std::uint8_t {
        next,
        padding,
        branch,
        jump,
        call,      // also a system call; neither need come back
        dispatch,  // a jump to a computed address
        ret,
        trap,
        invalid,
    };
    static constexpr std::uint8_t no_register = UINT8_MAX;

    std::uint64_t target = 0;  // of a direct branch, jump or call; otherwise 0
    std::int32_t growth = 0;   // how far it lowers SP
    std::int32_t offset = 0;   // of what it stores, from `base`; or of the new FP, from SP
    std::uint32_t writes = 0;  // a bit for each register, apart from SP
    std::uint16_t pops = 0;    // the bytes of arguments that a return removes
    std::uint8_t length = 1;
    Kind kind = next;
    std::uint8_t base = no_register;  // through which it stores, as it was before
    std::array<std::uint8_t, 2> stored{no_register, no_register};  // in successive words
    bool loads = false;       // what it writes comes from memory
    bool sets_sp = false;     // to other than itself plus a constant
    bool sets_fp = false;     // from SP
    bool is_special = false;  // it can be part of code that Analyser::planted_rules() knows

    bool writes_register(unsigned reg) const { return (writes >> reg & 1) != 0; }
    bool falls_through() const { return kind == next || kind == padding || kind == branch; }
};

}  // namespace sframe
