// SPDX-License-Identifier: GPL-2.0-or-later
// Ground truth that needs no unwind tables: a stack of the calls that stepping has seen.
#pragma once

#include <optional>
#include <vector>

#include "steps/machine.hpp"
#include "support/chain.hpp"

namespace selftest {

class ShadowStack {
public:
    // The calls before the first step were not seen. The walker's word is taken for those, if its
    // chain ends at the entry point, or need not. Otherwise no later chain counts as exact.
    ShadowStack(const Machine& first, const Chain& walked, std::uint64_t entry_point);

    void advance(const Machine& now);
    // The latest call will return with the whole stack at another address.
    void expect_move() { frames_.back().moves_stack = true; }
    Chain chain() const;

private:
    struct Frame {
        std::uint64_t return_address = 0;
        // After the return, if the call was seen.
        std::optional<std::uint64_t> sp;
        bool moves_stack = false;
    };

    bool leave_by_return();
    void leave_by_exception();

    Machine state_;
    std::vector<Frame> frames_;
};

}  // namespace selftest
