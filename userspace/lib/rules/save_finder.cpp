// SPDX-License-Identifier: GPL-2.0-or-later
#include "rules/save_finder.hpp"

#include <algorithm>
#include <bit>

namespace sframe {

void SaveFinder::add_to_frame(const Step& step, std::optional<std::int64_t> depth,
                              std::optional<std::int64_t> slot) {
    constexpr std::int64_t max_slot = (SFRAME_SAVES_AT_CALLS - 1) * SFRAME_SLOT_BYTES;
    const auto slot_of = [&](unsigned reg) {
        return !slot                   ? 0
               : step.stored[0] == reg ? *slot
               : step.stored[1] == reg ? *slot - SFRAME_SLOT_BYTES
                                       : 0;
    };
    const std::int64_t new_depth = depth.value_or(0) + step.growth;
    // A second prologue can use the same room for something else.
    for (std::uint32_t left = depth && step.growth > 0 ? stored_ & abi_.saved_regs : 0; left != 0;
         left &= left - 1) {
        const unsigned reg = std::countr_zero(left);
        if (slots_[reg] > *depth && slots_[reg] <= new_depth && slots_[reg] != slot_of(reg)) {
            slots_[reg] = lost;
        }
    }
    for (const std::uint8_t reg : step.stored) {
        if (reg == Step::no_register) {
            continue;
        }
        const std::int64_t place = slot_of(reg);
        if (depth && slots_[reg] == 0 && (written_ >> reg & 1) == 0 && place > settled_depth_ &&
            place <= std::min(new_depth, max_slot) && place % SFRAME_SLOT_BYTES == 0) {
            slots_[reg] = static_cast<std::int32_t>(place);
            fills_late_ |= place <= *depth && reg != abi_.ra && (abi_.saved_regs >> reg & 1) != 0;
        }
        stored_ |= 1U << reg;
    }
    deepest_ = std::max(deepest_, depth ? new_depth : 0);
}

void SaveFinder::lose_slots_below(std::int64_t depth, std::uint32_t registers) {
    for (std::uint32_t left = registers & stored_ & abi_.saved_regs; left != 0; left &= left - 1) {
        std::int32_t& slot = slots_[std::countr_zero(left)];
        slot = slot > depth ? lost : slot;
    }
}

sframe_saves SaveFinder::saves() const {
    // A rule says where the link register is.
    const std::uint32_t described = abi_.saved_regs & ~(1U << abi_.ra);
    std::int32_t top = INT32_MAX;
    for (std::uint32_t left = described; left != 0; left &= left - 1) {
        const unsigned reg = std::countr_zero(left);
        top = has_saved(reg) ? std::min(top, slots_[reg] / SFRAME_SLOT_BYTES - 1) : top;
    }
    sframe_saves saves{};
    if (top != INT32_MAX) {
        saves.top = top | (fills_late_ ? SFRAME_SAVES_AT_CALLS : 0);
    }
    for (std::uint32_t left = described & (stored_ | written_); left != 0; left &= left - 1) {
        const unsigned reg = std::countr_zero(left);
        const unsigned slot =
            has_saved(reg) ? std::min(slots_[reg] / SFRAME_SLOT_BYTES - top, SFRAME_SLOT_LOST)
            : slots_[reg] == lost || (written_ >> reg & 1) != 0 ? SFRAME_SLOT_LOST
                                                                : SFRAME_SLOT_UNCHANGED;
        sframe_saves_set(&saves, sframe_saves_index(abi_.saved_regs, reg), slot);
    }
    return saves;
}

}  // namespace sframe
