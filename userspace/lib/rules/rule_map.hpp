// SPDX-License-Identifier: GPL-2.0-or-later
// Address ranges and their unwind rules. Every source of rules makes one of these, and the encoder
// and the linter take nothing else.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "base/huge_pages.hpp"
#include "rules/rule.hpp"

namespace sframe {

// Addresses that share a rule. Its kind is SFRAME_RULE_NONE where the source has a rule that an
// sframe_rule cannot hold.
struct Span : Range {
    const sframe_rule& rule;    // valid until the map changes
    std::uint32_t rule_number;  // its index in RuleMap::rules()
    bool starts_function;       // always true after a gap
};

class RuleMap {
public:
    // Ranges must ascend without overlap, and each be under 4 GiB. An empty one adds nothing.
    void append(Range range, const sframe_rule& rule);
    // The next span starts a function, even if it touches the last.
    void start_function() { function_ended_ = true; }
    // Appends the part of `other` that lies in `range`.
    void append_part(const RuleMap& other, Range range);
    // Keeps its memory, so one map can serve for many functions.
    void clear();
    void reserve(std::size_t spans) { reserve_to_fill(spans_, spans); }
    void remove_if(const std::function<bool(const sframe_rule&)>& is_unwanted,
                   const std::function<void(const Span&)>& on_removal = {});

    std::size_t size() const { return spans_.size(); }
    bool empty() const { return spans_.empty(); }
    Span operator[](std::size_t index) const {
        const Packed& span = spans_[index];
        return {{span.start, span.end()}, rules_[span.rule], span.rule, span.starts_function != 0};
    }

    struct Iterator {
        const RuleMap* map;
        std::size_t index;

        Span operator*() const { return (*map)[index]; }
        void operator++() { index++; }
        bool operator==(const Iterator&) const = default;
    };
    Iterator begin() const { return {this, 0}; }
    Iterator end() const { return {this, size()}; }

    // What is worked out for each of these need not be for each span. Some may be unused.
    std::span<const sframe_rule> rules() const { return rules_; }

    // The index of the first span that ends after the address, or size().
    std::size_t first_from(std::uint64_t address) const;
    const sframe_rule* at(std::uint64_t address) const;  // null if there is none
    // The parts of `range` that have no rule.
    std::vector<Range> gaps(Range range) const;
    // Calls `visit` with the part of each function that lies in `range`, and its first span.
    void for_each_function(Range range, const std::function<void(Range, std::size_t)>& visit) const;
    std::size_t count_functions() const { return functions_; }

    // `upper`, with its gaps filled from `lower`.
    friend RuleMap overlay(RuleMap upper, RuleMap lower);

private:
    // A large library has a million spans and under a thousand distinct rules.
    struct Packed {
        std::uint64_t start;
        std::uint32_t size;
        std::uint32_t rule : 31;
        std::uint32_t starts_function : 1;

        std::uint64_t end() const { return start + size; }
    };

    static constexpr unsigned recent_bits = 10;

    std::uint32_t number_of(const sframe_rule& rule);
    void mark_functions_after_gaps();

    std::vector<Packed> spans_;
    std::vector<sframe_rule> rules_{sframe_rule{}};
    // By hash. A collision only stores a rule twice, so no input can make a look-up slow.
    std::array<std::uint32_t, 1U << recent_bits> recent_{};
    std::size_t functions_ = 0;
    bool function_ended_ = true;
};

RuleMap overlay(RuleMap upper, RuleMap lower);

// Addresses where two maps disagree. A rule is null where that map has none.
struct Difference : Range {
    const sframe_rule* found;
    const sframe_rule* expected;
    RuleParts parts;  // if both have a rule
};

// Reports in order of address.
void diff(const Arch& arch, const RuleMap& found, const RuleMap& expected,
          const std::function<void(const Difference&)>& report);

}  // namespace sframe
