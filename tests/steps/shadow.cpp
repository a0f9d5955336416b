// SPDX-License-Identifier: GPL-2.0-or-later
#include "steps/shadow.hpp"

#include <algorithm>
#include <utility>

namespace selftest {

ShadowStack::ShadowStack(const Machine& first, const Chain& walked, std::uint64_t entry_point)
    : state_(first) {
    constexpr std::uint64_t entry_code_bytes = 64;
    if (walked.size() < 2 ||
        (Machine::entry_code_always_calls && walked.back() - entry_point > entry_code_bytes)) {
        frames_.emplace_back();
        return;
    }
    for (std::size_t i = walked.size() - 1; i > 0; i--) {
        frames_.push_back({walked[i], std::nullopt});
    }
}

void ShadowStack::advance(const Machine& now) {
    const Machine before = std::exchange(state_, now);
    if (const auto return_address = now.called_since(before)) {
        frames_.push_back({*return_address, before.sp});
    } else {
        const auto left = std::ranges::find_if(frames_, [&](const Frame& frame) {
            return frame.return_address == now.pc && frame.sp.value_or(now.sp) == now.sp;
        });
        frames_.erase(left, frames_.end());
    }
}

Chain ShadowStack::chain() const {
    Chain chain(frames_.size() + 1, state_.pc);
    std::ranges::transform(frames_, chain.rbegin(), &Frame::return_address);
    return chain;
}

}  // namespace selftest
