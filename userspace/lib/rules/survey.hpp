// SPDX-License-Identifier: GPL-2.0-or-later
// One pass over a function's instructions, in order of address. It clears nearly every function
// that a compiler has made, and finds where each saves its caller's registers.
#pragma once

#include "rules/arch/analyser.hpp"

namespace sframe {

struct Survey {
    // A direct jump out of the function.
    struct Exit {
        std::uint64_t target;
        std::optional<std::int32_t> depth;  // CFA - SP
    };

    // Each instruction leads from its rule to the rule of each that can run next. If not, the
    // rules can still be right, but that takes Analyser::correct() to show.
    bool fits = true;
    bool has_special_code = false;
    bool starts_as_function = false;  // and not as the cold part of one
    // It changes a scratch register that it has not saved, so it interrupts no other code.
    bool spoils_scratch = false;
    // Its prologue saves registers 0 and 1, in which an exception's handler gets its arguments.
    bool saves_exception_registers = false;
    sframe_saves saves{};
    std::uint16_t pops = 0;  // as in Step
    std::vector<Exit> exits;
};

// Replaces what `survey` holds, so that one can serve for many functions.
void take_survey(const Analyser& analyser, const KnownFunction& function, Survey& survey);

}  // namespace sframe
