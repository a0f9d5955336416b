// SPDX-License-Identifier: GPL-2.0-or-later
// Stack frame sizes, from how far the CFA gets from the stack pointer.
#include <algorithm>

#include <fmt/core.h>

#include "lint/checks/checks.hpp"

namespace sframe::lint {
namespace {

constexpr LintRule frame_too_large{
    "frame-too-large",
    Group::coverage,
    Severity::error,
    "a stack frame is larger than `--max-frame-size`",
    "The size is the greatest distance from the stack pointer to the CFA. It includes "
    "the return address and saved registers, and leaves out the red zone.",
    "Move large local variables to the heap, or waive the function."};

constexpr LintRule frame_size_unknown{
    "frame-size-unknown",
    Group::coverage,
    Severity::warning,
    "`--max-frame-size` cannot see a frame's size",
    "The function finds its CFA from the frame pointer or another register, so the "
    "rows do not follow the stack pointer. `alloca`, variable-length arrays, "
    "over-aligned variables and `-fno-omit-frame-pointer` do this.",
    "Compile with `-fomit-frame-pointer`, or bound these frames with GCC's "
    "`-Wstack-usage=BYTES`."};

void check_frame(Binary& binary, const RuleMap& rules, std::uint64_t start, std::uint64_t limit,
                 Findings& findings) {
    std::uint64_t size = 0;
    const sframe_rule* hiding_rule = nullptr;
    for (const Span span : rules) {
        const sframe_rule& rule = span.rule;
        if (rule.kind == SFRAME_RULE_OUTERMOST || (rule.flags & SFRAME_RULE_SIGNAL) != 0) {
            continue;
        }
        if (rule.kind == SFRAME_RULE_STEP && rule.cfa.how == SFRAME_VALUE &&
            rule.cfa.base == binary.arch().abi.sp) {
            size = std::max<std::uint64_t>(size, std::max(rule.cfa.offset, 0));
        } else if (!hiding_rule) {
            hiding_rule = &rule;
        }
    }

    if (size > limit) {
        const std::string message = fmt::format("the stack frame is {}{} bytes; the limit is {}",
                                                hiding_rule ? "at least " : "", size, limit);
        findings.add_at(frame_too_large, message, binary, start, start).bytes = size;
    } else if (hiding_rule) {
        const std::string message = fmt::format(
            "a frame-pointer or dynamic frame hides the size ({}); it is at least {} bytes",
            describe(binary.arch(), *hiding_rule, {.cfa = true}), size);
        findings.add_at(frame_size_unknown, message, binary, start, start).bytes = size;
    }
}

}  // namespace

LintRules frame_rules() {
    return {&frame_too_large, &frame_size_unknown};
}

void check_frames(Binary& binary, const Functions& functions, std::uint64_t limit,
                  Findings& findings) {
    RuleMap rules;
    for (const Function& function : functions) {
        if (!binary.is_plt(function.range())) {
            function.read_rules(rules);
            check_frame(binary, rules, function.descriptor.start, limit, findings);
        }
    }

    // A function that the assembler skipped must not slip through the gate.
    for_each_cfi_only_function(binary, functions, [&](Range range, const RuleMap& from_cfi) {
        if (!binary.is_plt(range)) {
            check_frame(binary, from_cfi, range.start, limit, findings);
        }
    });
}

}  // namespace sframe::lint
