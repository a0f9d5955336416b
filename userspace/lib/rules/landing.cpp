// SPDX-License-Identifier: GPL-2.0-or-later
#include "rules/landing.hpp"

#include <map>

namespace sframe {
namespace {

constexpr std::size_t max_landing_steps = 256;

using Ends = std::map<std::uint64_t, std::uint64_t>;  // of instructions, by their starts

// Adds what can run from `start` on. False unless that reloads both registers, sets SP, and makes
// no call.
bool add_exit(const Analyser& analyser, const KnownFunction& function, std::uint64_t start,
              Ends& ends) {
    constexpr std::uint32_t exception_registers = 0b11;
    std::uint32_t loaded = 0;
    bool sets_sp = false;
    for (std::vector<std::uint64_t> work{start}; !work.empty();) {
        const std::uint64_t address = work.back();
        work.pop_back();
        if (!function.code.range().contains(address) || ends.contains(address)) {
            continue;
        }
        const Step step = analyser.read_step(function.code, address, function.is_linked);
        ends[address] = address + step.length;
        if (step.kind == Step::call || ends.size() > max_landing_steps) {
            return false;
        }
        sets_sp |= step.sets_sp && !step.writes_register(analyser.arch().abi.fp);
        loaded |= step.loads ? step.writes : 0;
        if (step.falls_through()) {
            work.push_back(address + step.length);
        }
        work.push_back(step.target);
    }
    return sets_sp && (loaded & exception_registers) == exception_registers;
}

sframe_rule rule_during_copy(const Analyser& analyser, const KnownFunction& function, Range calls) {
    const Span span = function.rules[function.rules.first_from(calls.start)];
    const std::optional<std::int32_t> slot =
        analyser.find_kept_return_address(function, calls.start);
    if (!slot || !span.contains(calls) || span.rule.kind != SFRAME_RULE_STEP) {
        return withdrawn_rule();
    }
    sframe_rule rule = span.rule;
    rule.ra = {*slot, SFRAME_BASE_CFA, SFRAME_DEREF};
    rule.fp = {};
    rule.flags |= rule_fp_undefined | SFRAME_RULE_CHECKED;
    rule.saves = all_lost(analyser.arch());
    return rule;
}

}  // namespace

// One call makes the copy. Others follow it with no branch between, such as a hook for debuggers.
RuleMap landing_rules(const Analyser& analyser, const KnownFunction& function) {
    const Range range = function.code.range();
    Ends exit;
    std::uint64_t first_call = range.end;  // of the straight code so far
    Range calls;
    for (std::uint64_t address = range.start; address < range.end && calls.size() == 0;) {
        const Step step = analyser.read_step(function.code, address, function.is_linked);
        address += step.length;
        exit.clear();
        if (step.kind == Step::call && first_call < address &&
            add_exit(analyser, function, address, exit)) {
            calls = {first_call, address};
        } else if (step.kind == Step::call) {
            first_call = std::min(first_call, address - step.length);
        } else if (step.kind != Step::next && step.kind != Step::padding) {
            first_call = range.end;
        }
    }
    if (calls.size() == 0) {
        return {};
    }
    RuleMap rules;
    std::uint64_t reached = 0;
    for (const auto& [start, end] : exit) {
        const std::uint64_t from = std::max(start, reached);
        reached = std::max(from, std::min(end, range.end));
        rules.append({from, reached}, withdrawn_rule());
    }
    RuleMap during_calls;
    during_calls.append(calls, rule_during_copy(analyser, function, calls));
    return overlay(std::move(rules), std::move(during_calls));
}

}  // namespace sframe
