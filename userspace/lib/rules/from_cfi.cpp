// SPDX-License-Identifier: GPL-2.0-or-later
#include "rules/from_cfi.hpp"

#include <algorithm>

namespace sframe {

CfiSource::CfiSource(const cfi::EhFrame& frame, std::function<bool(Range)> is_code)
    : fdes_(frame.fdes()), is_code_(std::move(is_code)), rows_(frame) {
    skip_useless_fdes();
}

void CfiSource::read(Range range, RuleMap& map) {
    for (std::uint64_t address = range.start; address < range.end;) {
        if (enter_fde_at(address)) {
            map.start_function();
        }
        const std::uint64_t limit =
            next_fde_ < fdes_.size() ? std::min(range.end, fdes_[next_fde_].start) : range.end;
        while (row_ != nullptr && address < limit) {
            if (row_->end <= address) {
                next_row();
                continue;
            }
            const std::uint64_t end = std::min(limit, cfi::rule_end(*row_, address));
            map.append({address, end}, rule_at(address));
            address = end;
        }
        address = limit;
    }
}

bool CfiSource::gives(Range range, const RuleMap& map) {
    enter_fde_at(range.start);
    if (next_fde_ < fdes_.size() && fdes_[next_fde_].start < range.end) {
        return false;
    }
    std::uint64_t address = range.start;
    for (const Span span : map) {
        while (address < span.end) {
            while (row_ != nullptr && row_->end <= address) {
                next_row();
            }
            if (row_ == nullptr || address < span.start ||
                !same_bytes(rule_at(address), span.rule)) {
                return false;
            }
            address = std::min(span.end, cfi::rule_end(*row_, address));
        }
    }
    return address == range.end;
}

bool CfiSource::enter_fde_at(std::uint64_t address) {
    const cfi::Fde* latest = nullptr;
    while (next_fde_ < fdes_.size() && fdes_[next_fde_].start <= address) {
        latest = &fdes_[next_fde_++];
        skip_useless_fdes();
    }
    if (latest == nullptr) {
        return false;
    }
    fde_ = latest;
    row_ = nullptr;
    if (address < fde_->end()) {
        rows_.start(*fde_);
        next_row();
    }
    return true;
}

void CfiSource::skip_useless_fdes() {
    for (; next_fde_ < fdes_.size(); next_fde_++) {
        const cfi::Fde& fde = fdes_[next_fde_];
        if (fde.size != 0 && fde.size <= UINT32_MAX && is_code_({fde.start, fde.end()})) {
            break;
        }
    }
}

void CfiSource::next_row() {
    const std::uint64_t reached = row_ != nullptr ? row_->end : fde_->start;
    row_ = rows_.next();
    if (row_ == nullptr && !rows_.error().empty()) {
        unreadable_.push_back({{reached, fde_->end()}, {fde_->offset, rows_.error()}});
    }
}

sframe_rule CfiSource::rule_at(std::uint64_t address) const {
    sframe_rule rule = cfi::to_rule(*row_, address);
    if (row_->fp.how == cfi::How::undefined && rule.kind == SFRAME_RULE_STEP) {
        rule.flags |= rule_fp_undefined;
    }
    if (fde_->key_b && (rule.flags & SFRAME_RULE_RA_SIGNED) != 0) {
        rule.flags |= rule_signed_with_key_b;
    }
    return rule;
}

}  // namespace sframe
