// SPDX-License-Identifier: GPL-2.0-or-later
// A shadow stack for JITs. HotSpot's interpreter calls and returns without those instructions. It
// goes by the instructions that have run, and by none of a runtime's records.
#pragma once

#include "steps/native/cpu.hpp"
#include "steps/native/walker.hpp"

namespace selftest {

class JitShadow {
public:
    // The walker's word is taken for the calls so far. If it was wrong, their returns show that.
    explicit JitShadow(const Chain& walked);

    // `code` is the start of the instruction that has led from one state to the other.
    void advance(const user_regs_struct& before, std::uint64_t code, const user_regs_struct& now,
                 std::uint64_t top_of_stack);
    // While a call is half made, the stack with it and the one without are both true.
    Chain chain(std::uint64_t pc, const Chain& walked) const;

private:
    struct Frame {
        std::uint64_t return_address;
        bool is_subroutine;  // within the interpreter's code for one bytecode
    };

    std::vector<Frame> frames_;
    bool has_loaded_from_table_ = false;
    bool is_half_made_ = false;
};

}  // namespace selftest
