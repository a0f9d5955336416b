// SPDX-License-Identifier: GPL-2.0-or-later
// Stack frame sizes, from how far the CFA gets from the stack pointer.
#include <algorithm>

#include <fmt/core.h>

#include "lint/checks/checks.hpp"
#include "lint/model/describe.hpp"

namespace sframe::lint {
namespace {

class Frame {
public:
    explicit Frame(std::uint8_t abi) : abi_(abi) {}

    void add(const sframe_rule& rule) {
        const int sp = abi_ == SFRAME_ABI_AMD64 ? SFRAME_AMD64_SP : SFRAME_AARCH64_SP;
        if (rule.kind == SFRAME_RULE_OUTERMOST || (rule.flags & SFRAME_RULE_SIGNAL) != 0) {
            return;
        }
        if (rule.kind == SFRAME_RULE_STEP && rule.cfa.how == SFRAME_VALUE && rule.cfa.base == sp) {
            size_ = std::max<std::int64_t>(size_, rule.cfa.offset);
        } else if (!hiding_rule_) {
            hiding_rule_ = rule;
        }
    }

    void report(Binary& binary, std::uint64_t start, std::uint64_t limit,
                Findings& findings) const {
        const auto size = static_cast<std::uint64_t>(size_);
        if (size > limit) {
            const std::string message =
                fmt::format("the stack frame is {}{} bytes; the limit is {}",
                            hiding_rule_ ? "at least " : "", size, limit);
            findings.add_at("frame-too-large", message, binary, start, start).bytes = size;
        } else if (hiding_rule_) {
            const std::string message = fmt::format(
                "a frame-pointer or dynamic frame hides the size ({}); it is at least {} bytes",
                describe(*hiding_rule_, abi_, {.cfa = true, .ra = false, .fp = false}), size);
            findings.add_at("frame-size-unknown", message, binary, start, start).bytes = size;
        }
    }

private:
    std::uint8_t abi_;
    std::int64_t size_ = 0;
    std::optional<sframe_rule> hiding_rule_;
};

bool is_covered(const Functions& functions, std::uint64_t address) {
    const auto end_of = [](const Function& function) { return function.range().end; };
    const auto found = std::ranges::upper_bound(functions, address, {}, end_of);
    return found != functions.end() && found->entry.start <= address;
}

}  // namespace

void check_frames(Binary& binary, const Functions& functions, std::uint64_t limit,
                  Findings& findings) {
    SpanReader spans;
    for (const Function& function : functions) {
        if (binary.is_plt(function.range())) {
            continue;
        }
        Frame frame(binary.abi());
        spans.start(function);
        while (const Span* span = spans.next()) {
            frame.add(span->rule);
        }
        frame.report(binary, function.entry.start, limit, findings);
    }

    // A function that the assembler skipped must not slip through the gate.
    cfi::RowReader rows(binary.eh_frame());
    for (const cfi::Fde& fde : binary.eh_frame().fdes()) {
        const Range range{fde.start, fde.end()};
        if (is_covered(functions, fde.start) || !binary.code_holding(range) ||
            binary.is_plt(range)) {
            continue;
        }
        Frame frame(binary.abi());
        rows.start(fde);
        while (const cfi::Row* row = rows.next()) {
            frame.add(cfi::to_rule(*row, row->start));
        }
        frame.report(binary, fde.start, limit, findings);
    }
}

}  // namespace sframe::lint
