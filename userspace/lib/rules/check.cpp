// SPDX-License-Identifier: GPL-2.0-or-later
#include "rules/check.hpp"

#include <algorithm>

#include "rules/landing.hpp"

namespace sframe {
namespace {

RuleMap with_flags(const RuleMap& rules, Range range, std::uint8_t set, std::uint8_t cleared) {
    RuleMap part;
    part.append_part(rules, range);
    RuleMap changed;
    for (const Span span : part) {
        sframe_rule rule = span.rule;
        rule.flags = rule.kind == SFRAME_RULE_STEP ? (rule.flags | set) & ~cleared : rule.flags;
        changed.append(span, rule);
    }
    return changed;
}

}  // namespace

bool FunctionCheck::run(const KnownFunction& function) {
    corrections_.clear();
    corrected_.clear();
    const sframe_rule& first = function.rules[function.first_span].rule;
    const bool is_signal = (first.flags & SFRAME_RULE_SIGNAL) != 0;
    if (first.kind == SFRAME_RULE_OUTERMOST || (first.flags & SFRAME_RULE_CHECKED) != 0 ||
        (is_signal && !is_entry_rule(analyser_.arch(), first))) {
        return false;
    }
    take_survey(analyser_, function, survey_);
    const bool is_entry = entry_code_ == function.code.address && survey_.starts_as_function;
    if (!survey_.fits || survey_.has_special_code || survey_.saves_exception_registers ||
        is_signal || is_entry) {
        correct(function, is_entry);
    }
    if (!corrections_.empty()) {
        take_survey(analyser_, {function.code, corrected_, 0, function.is_linked}, survey_);
    }
    // Where the depth is not known, a push can land in any slot.
    if (std::ranges::any_of(corrections_, [](const Correction& correction) {
            return correction.rule.kind == SFRAME_RULE_NONE;
        })) {
        survey_.saves = all_lost(analyser_.arch());
    }
    return true;
}

// Each source of changes is laid over the rules so far.
void FunctionCheck::correct(const KnownFunction& function, bool is_entry) {
    const Range range = function.code.range();
    RuleMap given;
    given.append_part(function.rules, range);
    const KnownFunction alone{function.code, given, 0, function.is_linked};

    Planted planted;
    if (survey_.has_special_code || is_entry) {
        planted = analyser_.planted_rules({{&function.code, 1},
                                           [](std::uint64_t) { return true; },
                                           given,
                                           is_entry ? entry_code_ : std::nullopt,
                                           &function.rules});
    }
    RuleMap followed;
    RuleMap faults;
    if (!survey_.fits) {
        for (const Correction& correction : analyser_.correct(alone, planted.rules)) {
            followed.append(correction, correction.rule);
            if (correction.is_fault) {
                faults.append(correction, correction.rule);
            }
        }
    }
    RuleMap rules = overlay(std::move(followed), given);
    // OCaml marks its switches of stack as signal frames, to keep debuggers going. But they are
    // called, and such a call can be the last instruction of its function.
    if (survey_.spoils_scratch && (given[0].rule.flags & SFRAME_RULE_SIGNAL) != 0) {
        rules = with_flags(rules, range, 0, SFRAME_RULE_SIGNAL);
    }
    for (const Range shared : planted.after_clone) {
        RuleMap marked = with_flags(rules, shared, SFRAME_RULE_AFTER_CLONE, 0);
        rules = overlay(std::move(marked), std::move(rules));
    }
    if (survey_.saves_exception_registers) {
        planted.rules = overlay(landing_rules(analyser_, alone), std::move(planted.rules));
    }
    rules = overlay(planted.rules, std::move(rules));

    for (const Span span : rules) {
        corrected_.append(span, span.rule);
        for (std::uint64_t start = span.start, end = 0; start < span.end; start = end) {
            const Span old = given[given.first_from(start)];
            end = std::min(span.end, old.end);
            if (same_bytes(old.rule, span.rule)) {
                continue;
            }
            const std::size_t next = faults.first_from(start);
            const bool is_fault = faults.at(start) != nullptr;
            if (next < faults.size()) {
                end = std::min(end, is_fault ? faults[next].end : faults[next].start);
            }
            corrections_.push_back(
                {{start, end}, span.rule, is_fault && planted.rules.at(start) == nullptr});
        }
    }
}

}  // namespace sframe
