// SPDX-License-Identifier: GPL-2.0-or-later
#include "steps/native/jit_shadow.hpp"

namespace selftest {

JitShadow::JitShadow(const Chain& walked) {
    for (std::size_t index = walked.size() - 1; index > 0; index--) {
        frames_.push_back({walked[index], false});
    }
}

Chain JitShadow::chain(std::uint64_t pc, const Chain& walked) const {
    Chain chain{pc};
    for (auto frame = frames_.rbegin(); frame != frames_.rend(); ++frame) {
        if (!frame->is_subroutine) {
            chain.push_back(frame->return_address);
        }
    }
    if (is_half_made_ && walked.size() + 1 == chain.size()) {
        chain.erase(chain.begin() + 1);
    }
    return chain;
}

}  // namespace selftest
