// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/checks/instructions.hpp"

#include <fmt/core.h>

#include "lint/checks/checks.hpp"

namespace sframe::lint {
namespace {

constexpr LintRule contradicts_code{
    "contradicts-code",
    Group::truth,
    Severity::warning,
    "a function's unwind rule contradicts its instructions",
    "A sample taken here gets a wrong or cut stack, and so does a debugger. Hand-written assembly "
    "has `.cfi_startproc` but no directives for its pushes, or its directives miss an exit. By "
    "default a function is read only if it shows a common sign of this: one rule over code that "
    "pushes, a CFA at or below the stack pointer, or a return that has a frame. `--check-code` "
    "reads every function. Big-endian files are not checked.",
    "Follow each instruction that moves the stack pointer, or saves the frame pointer, with its "
    "`.cfi` directive. Put `.cfi_remember_state` and `.cfi_restore_state` around an early exit. "
    "Meanwhile, `--fix` and the tables of `sframectl add` and `serve` correct the common cases."};

// It bounds the analyser's memory.
constexpr std::size_t max_batch_bytes = 1 << 20;

}  // namespace

LintRules instruction_rules() {
    return {&contradicts_code};
}

InstructionCheck::InstructionCheck(Binary& binary, Findings& findings, std::string_view source)
    : binary_(binary),
      findings_(findings),
      source_(source),
      analyser_(findings.is_enabled(contradicts_code) ? analyser_for(binary.arch()) : nullptr) {}

void InstructionCheck::add(Range function, const RuleMap& rules) {
    if (analyser_ == nullptr) {
        return;
    }
    const Region code{binary_.code_bytes(function), function.start};
    const bool is_wanted = findings_.options().check_code || analyser_->looks_wrong(code, rules, 0);
    // A stub's rules are the linker's, and have a check of their own.
    if (code.bytes.empty() || !is_wanted || binary_.is_plt(function)) {
        return;
    }
    batch_.push_back(code);
    batch_rules_.append_part(rules, function);
    batch_bytes_ += function.size();
    if (batch_bytes_ >= max_batch_bytes) {
        finish();
    }
}

void InstructionCheck::finish() {
    if (batch_.empty()) {
        return;
    }
    const auto is_code = [&](std::uint64_t address) {
        return binary_.code_holding({address, address + 1}) != nullptr;
    };
    RuleMap corrections = analyser_->correct({batch_, is_code, batch_rules_, std::nullopt});
    // No directive can tell a new thread from its parent.
    corrections.remove_if(
        [](const sframe_rule& rule) { return (rule.flags & SFRAME_RULE_AFTER_CLONE) != 0; });
    std::size_t next = 0;
    for (const Region& function : batch_) {
        const std::size_t first = next;
        std::uint64_t bytes = 0;
        for (; next < corrections.size() && corrections[next].start < function.range().end;
             next++) {
            bytes += corrections[next].size();
        }
        if (bytes == 0) {
            continue;
        }
        const Span right = corrections[first];
        const sframe_rule& wrong = *batch_rules_.at(right.start);
        const RuleParts differing = differences(binary_.arch(), wrong, right.rule);
        const RuleParts parts{.cfa = differing.cfa, .ra = differing.ra, .fp = differing.fp};
        const std::string found = describe(binary_.arch(), wrong, parts);
        const std::string expected = describe(binary_.arch(), right.rule, parts);
        Finding& finding = findings_.add_at(
            contradicts_code,
            fmt::format("{} has {}, but the instructions give {}", source_, found, expected),
            binary_, right.start, function.address);
        finding.found = found;
        finding.expected = expected;
        finding.bytes = bytes;
    }
    batch_.clear();
    batch_bytes_ = 0;
    batch_rules_.clear();
}

void check_cfi_instructions(Binary& binary, const Functions& functions, Findings& findings) {
    if (!findings.is_enabled(contradicts_code) || analyser_for(binary.arch()) == nullptr) {
        return;
    }
    InstructionCheck check(binary, findings, ".eh_frame");
    for_each_cfi_only_function(binary, functions,
                               [&](Range range, const RuleMap& rules) { check.add(range, rules); });
    check.finish();
}

}  // namespace sframe::lint
