// SPDX-License-Identifier: GPL-2.0-or-later
// Rules from DWARF call frame information.
#pragma once

#include "cfi/eh_frame.hpp"
#include "rules/rule_map.hpp"

namespace sframe {

// Where FDEs overlap, the one that starts later ends the other, as it does for libgcc's search.
class CfiSource {
public:
    // The rest of an FDE, from the first instruction that could not be run.
    struct Unreadable {
        Range range;
        cfi::Problem problem;
    };

    // Some linkers keep the FDEs of functions that they discard. `is_code` tells those apart.
    CfiSource(const cfi::EhFrame& frame, std::function<bool(Range)> is_code);

    // Appends the rules for `range`, which must lie above those of earlier calls.
    void read(Range range, RuleMap& map);

    // Whether one FDE gives all of `range` the very rules in `map`. It counts as a read.
    bool gives(Range range, const RuleMap& map);

    // Whether the range that was read last is that of one FDE.
    bool is_one_fde(Range range) const {
        return fde_ != nullptr && fde_->start == range.start && fde_->end() == range.end;
    }

    const std::vector<Unreadable>& unreadable() const { return unreadable_; }

private:
    bool enter_fde_at(std::uint64_t address);
    void skip_useless_fdes();
    void next_row();
    sframe_rule rule_at(std::uint64_t address) const;

    const std::vector<cfi::Fde>& fdes_;
    std::function<bool(Range)> is_code_;
    cfi::RowReader rows_;
    std::size_t next_fde_ = 0;
    const cfi::Fde* fde_ = nullptr;
    const cfi::Row* row_ = nullptr;
    std::vector<Unreadable> unreadable_;
};

}  // namespace sframe
