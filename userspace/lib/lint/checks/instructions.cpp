// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/checks/instructions.hpp"

#include <algorithm>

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
    "has `.cfi_startproc` but no directives for its pushes, or its directives miss an exit. Inline "
    "assembly can move the stack pointer without the compiler's knowing. Every function is read, "
    "unless `--no-check-code` is given. Big-endian files are not checked.",
    "Follow each instruction that moves the stack pointer, or saves the frame pointer, with its "
    "`.cfi` directive. Put `.cfi_remember_state` and `.cfi_restore_state` around an early exit. "
    "Meanwhile, `--fix` and the tables of `sframectl add` and `serve` correct the rule, or have "
    "none there."};

}  // namespace

LintRules instruction_rules() {
    return {&contradicts_code};
}

InstructionCheck::InstructionCheck(const Binary& binary) : binary_(binary) {
    if (const Analyser* analyser = analyser_for(binary.arch())) {
        check_.emplace(*analyser, binary.entry_code());
    }
}

std::span<const Correction> InstructionCheck::corrections(Range function, const RuleMap& rules) {
    corrections_.clear();
    const Region code{binary_.code_bytes(function), function.start};
    if (check_ && !code.bytes.empty()) {
        rules.for_each_function(function, [&](Range part, std::size_t first_span) {
            check_->run({code.part(part), rules, first_span, !binary_.is_object()});
            std::ranges::copy(check_->corrections(), std::back_inserter(corrections_));
        });
    }
    return corrections_;
}

// A stub's rules are the linker's, and have a check of their own.
bool InstructionCheck::finds_fault(Range function, const RuleMap& rules) {
    return std::ranges::any_of(corrections(function, rules), &Correction::is_fault) &&
           !binary_.is_plt(function);
}

bool checks_instructions(const Binary& binary, const Findings& findings) {
    return findings.options().check_code && findings.is_enabled(contradicts_code) &&
           analyser_for(binary.arch()) != nullptr;
}

void check_instructions(Binary& binary, Range function, const RuleMap& rules,
                        std::string_view source, Findings& findings) {
    if (!checks_instructions(binary, findings) || binary.is_plt(function)) {
        return;
    }
    InstructionCheck check(binary);
    const Correction* first = nullptr;
    std::uint64_t bytes = 0;
    for (const Correction& correction : check.corrections(function, rules)) {
        if (correction.is_fault) {
            first = first != nullptr ? first : &correction;
            bytes += correction.size();
        }
    }
    if (first == nullptr) {
        return;
    }
    const sframe_rule& wrong = *rules.at(first->start);
    const RuleParts differing = differences(binary.arch(), wrong, first->rule);
    const RuleParts parts{.cfa = differing.cfa, .ra = differing.ra, .fp = differing.fp};
    const std::string found = describe(binary.arch(), wrong, parts);
    const std::string expected = describe(binary.arch(), first->rule, parts);
    const std::string outcome = first->rule.kind == SFRAME_RULE_NONE
                                    ? "contradict that, and give no sure rule"
                                    : "give " + expected;
    Finding& finding = findings.add_at(
        contradicts_code, fmt::format("{} has {}, but the instructions {}", source, found, outcome),
        binary, first->start, function.start);
    finding.found = found;
    finding.expected = expected;
    finding.bytes = bytes;
}

void check_cfi_instructions(Binary& binary, const Functions& functions, Findings& findings) {
    if (!checks_instructions(binary, findings)) {
        return;
    }
    InstructionCheck check(binary);
    for_each_cfi_only_function(binary, functions, [&](Range range, const RuleMap& rules) {
        if (check.finds_fault(range, rules)) {
            check_instructions(binary, range, rules, ".eh_frame", findings);
        }
    });
}

}  // namespace sframe::lint
