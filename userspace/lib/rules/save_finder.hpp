// SPDX-License-Identifier: GPL-2.0-or-later
// Works out a function's sframe_saves from its instructions, which it is shown in order of address.
// The CFI cannot be asked, since assembly and some compilers leave these registers out of it.
#pragma once

#include <optional>

#include "rules/arch/step.hpp"
#include "rules/rule.hpp"

namespace sframe {

class SaveFinder {
public:
    explicit SaveFinder(const sframe_abi& abi) : abi_(abi) {}

    // These are distances below the CFA, where they are known: of SP before the instruction, and
    // of the first word that it stores. The rule can give the first, or else only the code before.
    void add(const Step& step, std::optional<std::int64_t> depth, std::optional<std::int64_t> slot,
             bool rule_gives_depth) {
        const bool transfers = step.kind != Step::next && step.kind != Step::padding;
        if (step.base != Step::no_register || step.growth > 0) {
            add_to_frame(step, depth, slot);
        }
        if (depth && (step.writes & stored_ & abi_.saved_regs) != 0) {
            lose_slots_below(*depth, step.writes);
        }
        spoilt_ |= step.writes & ~stored_;
        written_ |= step.writes;
        // From here on, SP can go down over any slot unseen.
        if (depth && (step.sets_sp || (transfers && !rule_gives_depth))) {
            lose_slots_below(*depth, UINT32_MAX);
            deepest_ = INT64_MAX;
        }
        if (transfers || step.sets_sp || step.growth < 0) {
            settled_depth_ = deepest_;
        }
    }

    // A bit for each register that is written before it is stored anywhere.
    std::uint32_t spoilt() const { return spoilt_; }
    bool has_saved(unsigned reg) const { return slots_[reg] > 0; }
    sframe_saves saves() const;

private:
    static constexpr std::int64_t lost = -1;

    void add_to_frame(const Step& step, std::optional<std::int64_t> depth,
                      std::optional<std::int64_t> slot);

    void lose_slots_below(std::int64_t depth, std::uint32_t registers);

    const sframe_abi& abi_;
    std::array<std::int32_t, UINT32_WIDTH> slots_{};  // by register; 0 until it is saved
    std::uint32_t stored_ = 0;
    std::uint32_t written_ = 0;
    std::uint32_t spoilt_ = 0;
    std::int64_t deepest_ = 0;
    // Some path has a frame this deep, and so would miss a store to it that comes later.
    std::int64_t settled_depth_ = 0;
    bool fills_late_ = false;
};

}  // namespace sframe
