// SPDX-License-Identifier: GPL-2.0-or-later
// Compares SFrame with .eh_frame at every covered address, in one pass over both.
#include <algorithm>
#include <cstring>

#include <fmt/core.h>

#include "lint/checks/checks.hpp"
#include "lint/model/describe.hpp"
#include "lint/model/plt.hpp"
#include "base/human.hpp"

namespace sframe::lint {
namespace {

// Finds the CFI row for addresses that only ascend.
class CfiCursor {
public:
    CfiCursor(const cfi::EhFrame& frame, Findings& findings)
        : fdes_(frame.fdes()), rows_(frame), findings_(findings) {}

    const cfi::Row* row_at(std::uint64_t address) {
        for (; next_ < fdes_.size() && fdes_[next_].start <= address; ++next_) {
            if (fdes_[next_].end() > address) {
                fde_ = &fdes_[next_];
                rows_.start(*fde_);
                advance();
            }
        }
        while (row_ && row_->end <= address) {
            advance();
        }
        return row_;
    }

    std::uint64_t next_fde_start() const {
        return next_ < fdes_.size() ? fdes_[next_].start : UINT64_MAX;
    }
    const cfi::Fde& fde() const { return *fde_; }

private:
    void advance() {
        row_ = rows_.next();
        if (!row_ && !rows_.error().empty()) {
            findings_.add("eh-frame-malformed",
                          fmt::format("{} (byte {:#x} of .eh_frame)", rows_.error(), fde_->offset));
        }
    }

    const std::vector<cfi::Fde>& fdes_;
    cfi::RowReader rows_;
    Findings& findings_;
    std::size_t next_ = 0;
    const cfi::Fde* fde_ = nullptr;
    const cfi::Row* row_ = nullptr;
};

bool same_place(const sframe_place& left, const sframe_place& right) {
    return left.how == right.how && left.base == right.base && left.offset == right.offset;
}

// Flexible rows and DWARF expressions have more than one spelling for a place.
sframe_place canonical(sframe_place place, const sframe_place& cfa, std::uint16_t own_register) {
    if (place.how == SFRAME_VALUE && place.base == own_register && place.offset == 0) {
        return {};
    }
    std::int32_t from_cfa = 0;
    if (place.how != SFRAME_SAME && cfa.how == SFRAME_VALUE && place.base == cfa.base &&
        !__builtin_sub_overflow(place.offset, cfa.offset, &from_cfa)) {
        place.base = SFRAME_BASE_CFA;
        place.offset = from_cfa;
    }
    return place;
}

RuleParts differences(const sframe_rule& found, const sframe_rule& expected, bool amd64) {
    if (found.kind != SFRAME_RULE_STEP || expected.kind != SFRAME_RULE_STEP) {
        const bool differ = found.kind != expected.kind;
        return {differ, differ, differ};
    }
    const auto differ = [&](sframe_place sframe_rule::*place, std::uint16_t own_register) {
        return !same_place(canonical(found.*place, found.cfa, own_register),
                           canonical(expected.*place, expected.cfa, own_register));
    };
    const unsigned flags = found.flags ^ expected.flags;
    return {
        .cfa = !same_place(found.cfa, expected.cfa) || found.cfa_addend != expected.cfa_addend ||
               (flags & SFRAME_RULE_INDEXED) != 0,
        .ra = differ(&sframe_rule::ra, amd64 ? SFRAME_AMD64_RA : SFRAME_AARCH64_RA) ||
              (flags & SFRAME_RULE_RA_SIGNED) != 0,
        .fp = differ(&sframe_rule::fp, amd64 ? SFRAME_AMD64_FP : SFRAME_AARCH64_FP),
    };
}

// A function gets one finding: for its first wrong address, with a count of the rest.
struct Mismatch {
    std::uint64_t address = 0;
    std::string found;
    std::string expected;
    std::string_view reference;
    std::uint64_t bytes = 0;
    std::uint64_t ranges = 0;
    std::uint64_t end = 0;
};

class TruthCheck {
public:
    TruthCheck(Binary& binary, Findings& findings)
        : binary_(binary),
          findings_(findings),
          cfi_(binary.eh_frame(), findings),
          abi_(binary.abi()) {}

    void check(const Function& function) {
        mismatch_.bytes = 0;
        mismatch_.ranges = 0;
        stub_rows_.reset();
        signal_differs_ = false;
        const std::uint64_t unverified_before = unverified_bytes_;
        spans_.start(function);
        while (const Span* span = spans_.next()) {
            for (std::uint64_t address = span->start; address < span->end;) {
                address = check_from(function, *span, address);
            }
        }
        if (unverified_bytes_ != unverified_before && unverified_functions_++ == 0) {
            first_unverified_ = function.entry.start;
        }
        report(function);
    }

    void report_unverified() {
        if (unverified_functions_ != 0) {
            const std::string message = fmt::format(
                "no .eh_frame rows to compare with, for {} in {} from here on",
                counted(unverified_bytes_, "byte"), counted(unverified_functions_, "function"));
            findings_.add_at("unverified", message, binary_, first_unverified_, first_unverified_)
                .bytes = unverified_bytes_;
        }
    }

private:
    // Checks as far as neither side's rule changes, and returns where that is.
    std::uint64_t check_from(const Function& function, const Span& span, std::uint64_t address) {
        const cfi::Row* row = cfi_.row_at(address);
        std::uint64_t end = std::min(span.end, cfi_.next_fde_start());
        if (row) {
            end = std::min(end, cfi::rule_end(*row, address));
            compare(span.rule, *row, {address, end}, ".eh_frame");
            compare_marks(function, span.rule, {address, end});
        } else if (abi_ == SFRAME_ABI_AMD64 && is_plt(function)) {
            compare_with_stubs(function, span.rule, {address, end});
        } else {
            unverified_bytes_ += end - address;
        }
        return end;
    }

    bool is_plt(const Function& function) {
        if (classified_ != &function) {
            classified_ = &function;
            is_plt_ = binary_.is_plt(function.range());
        }
        return is_plt_;
    }

    void compare(const sframe_rule& found, const cfi::Row& row, Range range,
                 std::string_view reference) {
        const sframe_rule expected = cfi::to_rule(row, range.start);
        if (std::memcmp(&found, &expected, sizeof(found)) == 0) {
            return;
        }
        RuleParts parts = differences(found, expected, abi_ == SFRAME_ABI_AMD64);
        parts.fp = parts.fp && row.fp.how != cfi::How::undefined;
        if ((parts.cfa || parts.ra || parts.fp) && count_wrong(range, reference)) {
            mismatch_.found = describe(found, abi_, parts);
            mismatch_.expected = describe(expected, abi_, parts);
        }
    }

    void compare_marks(const Function& function, const sframe_rule& found, Range range) {
        const cfi::Fde& fde = cfi_.fde();
        signal_differs_ = signal_differs_ || fde.signal != function.entry.signal;
        if ((found.flags & SFRAME_RULE_RA_SIGNED) != 0 && fde.key_b != function.entry.key_b &&
            count_wrong(range, ".eh_frame")) {
            mismatch_.found = fde.key_b ? "signing key A" : "signing key B";
            mismatch_.expected = fde.key_b ? "signing key B" : "signing key A";
        }
    }

    void compare_with_stubs(const Function& function, const sframe_rule& found, Range range) {
        if (!stub_rows_) {
            stub_rows_ = plt_rows(binary_.code_bytes(function.range()), function.entry.start);
        }
        auto row = std::ranges::upper_bound(*stub_rows_, range.start, {}, &cfi::Row::end);
        for (; row != stub_rows_->end() && row->start < range.end; ++row) {
            const Range shared{std::max(range.start, row->start), std::min(range.end, row->end)};
            compare(found, *row, shared, "the stub's code");
        }
    }

    // True for the function's first mismatch, which the caller then describes.
    bool count_wrong(Range range, std::string_view reference) {
        const bool first = mismatch_.ranges == 0;
        if (first) {
            mismatch_.address = range.start;
            mismatch_.reference = reference;
        } else if (range.end == mismatch_.end) {
            return false;
        }
        mismatch_.ranges += first || range.start != mismatch_.end;
        mismatch_.bytes += range.size();
        mismatch_.end = range.end;
        return first;
    }

    void report(const Function& function) {
        const std::uint64_t start = function.entry.start;
        if (signal_differs_) {
            findings_.add_at("signal-mark",
                             fmt::format("only {} marks this as a signal frame",
                                         function.entry.signal ? "SFrame" : ".eh_frame"),
                             binary_, start, start);
        }
        if (mismatch_.ranges == 0) {
            return;
        }
        std::string message = fmt::format("SFrame has {}, but {} has {}", mismatch_.found,
                                          mismatch_.reference, mismatch_.expected);
        if (mismatch_.ranges > 1) {
            message += fmt::format(" (and {} in this function)",
                                   counted(mismatch_.ranges - 1, "more wrong range"));
        }
        Finding& finding = findings_.add_at(is_plt(function) ? "wrong-plt-row" : "wrong-row",
                                            message, binary_, mismatch_.address, start);
        finding.found = mismatch_.found;
        finding.expected = mismatch_.expected;
        finding.bytes = mismatch_.bytes;
    }

    Binary& binary_;
    Findings& findings_;
    CfiCursor cfi_;
    std::uint8_t abi_;
    SpanReader spans_;

    // About the current function
    Mismatch mismatch_;
    std::optional<std::vector<cfi::Row>> stub_rows_;
    const Function* classified_ = nullptr;
    bool is_plt_ = false;
    bool signal_differs_ = false;

    std::uint64_t unverified_bytes_ = 0;
    std::uint64_t unverified_functions_ = 0;
    std::uint64_t first_unverified_ = 0;
};

}  // namespace

void check_truth(Binary& binary, const Functions& functions, Findings& findings) {
    for (const cfi::Problem& problem : binary.eh_frame().problems()) {
        findings.add("eh-frame-malformed",
                     fmt::format("{} (byte {:#x} of .eh_frame)", problem.text, problem.offset));
    }
    TruthCheck truth(binary, findings);
    for (const Function& function : functions) {
        truth.check(function);
    }
    truth.report_unverified();
}

}  // namespace sframe::lint
