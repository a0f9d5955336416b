// SPDX-License-Identifier: GPL-2.0-or-later
#include "rules/arch/formula.hpp"

#include <algorithm>
#include <utility>

namespace sframe {

Formula Formula::plus(std::int64_t constant) const {
    Formula sum = *this;
    sum.addend += constant;
    return sum;
}

Formula Formula::loaded() const {
    Formula content = *this;
    content.loads.push_back(std::exchange(content.addend, 0));
    return depth_slot ? Formula{} : content;
}

Formula Formula::minus(const Formula& depth, const Arch& arch) const {
    if (depth_slot || depth.base != arch.abi.sp || depth.loads.size() != 1) {
        return {};
    }
    Formula difference = plus(-depth.addend);
    difference.depth_slot = depth.loads.front();
    return difference;
}

std::optional<sframe_rule> Formula::as_cfa(const Arch& arch) const {
    const auto is_short = [](std::int64_t value) { return std::in_range<s16>(value); };
    const std::size_t hops = loads.empty() ? 0 : loads.size() - 1;
    if (!base || hops > SFRAME_MAX_HOPS || !is_short(addend) || !is_short(depth_slot.value_or(0)) ||
        !std::ranges::all_of(loads, is_short)) {
        return std::nullopt;
    }
    sframe_rule rule = sp_rule(arch, addend);
    rule.cfa.base = *base;
    if (!loads.empty()) {
        rule.cfa = {static_cast<s32>(loads.front()), *base, SFRAME_DEREF};
        rule.cfa_addend = addend;
        std::copy(loads.begin() + 1, loads.end(), rule.stack_switch.hops);
        rule.stack_switch.num_hops = hops;
    }
    rule.stack_switch.last_step = depth_slot ? SFRAME_LAST_DEPTH : SFRAME_LAST_NONE;
    rule.stack_switch.operand = depth_slot.value_or(0);
    return rule;
}

}  // namespace sframe
