// SPDX-License-Identifier: GPL-2.0-or-later
#include "steps/shadow.hpp"

#include <algorithm>
#include <utility>

namespace selftest {
namespace {

constexpr std::uint64_t longest_instruction = 15;
// A callee can remove its own arguments.
constexpr std::uint64_t max_popped_bytes = 64;

}  // namespace

ShadowStack::ShadowStack(const Machine& first, const Chain& walked, std::uint64_t entry_point)
    : state_(first) {
    constexpr std::uint64_t entry_code_bytes = 80;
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
    } else if (!leave_by_return() && now.pc - before.pc > longest_instruction) {
        leave_by_exception();
    }
}

bool ShadowStack::leave_by_return() {
    const auto left = std::find_if(frames_.rbegin(), frames_.rend(), [&](const Frame& frame) {
        return frame.return_address == state_.pc &&
               (frame.moves_stack || state_.sp - frame.sp.value_or(state_.sp) <= max_popped_bytes);
    });
    if (left == frames_.rend()) {
        return false;
    }
    const std::uint64_t distance = left->moves_stack ? state_.sp - left->sp.value_or(state_.sp) : 0;
    frames_.erase(std::prev(left.base()), frames_.end());
    for (Frame& frame : frames_) {
        frame.sp = frame.sp ? std::optional(*frame.sp + distance) : std::nullopt;
    }
    return true;
}

// A jump has left SP where it was before a call that is not the latest.
void ShadowStack::leave_by_exception() {
    const auto left =
        std::ranges::find_if(frames_, [&](const Frame& frame) { return frame.sp == state_.sp; });
    // Where a call pushes nothing, several can be made with one SP.
    if (frames_.end() - left > 1 && frames_.back().sp != state_.sp) {
        frames_.erase(left, frames_.end());
    }
}

Chain ShadowStack::chain() const {
    Chain chain(frames_.size() + 1, state_.pc);
    std::ranges::transform(frames_, chain.rbegin(), &Frame::return_address);
    return chain;
}

}  // namespace selftest
