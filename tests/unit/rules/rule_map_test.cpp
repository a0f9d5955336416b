// SPDX-License-Identifier: GPL-2.0-or-later
// Rule maps against a plain model: one CFA offset for each address, and 0 for no rule.
#include "rules/rule_map.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace sframe {
namespace {

using Model = std::array<int, 200>;

Model random_model(std::mt19937& random) {
    Model model{};
    int offset = 0;
    for (int& cell : model) {
        cell = offset = random() % 5 == 0 ? static_cast<int>(random() % 4) * 8 : offset;
    }
    return model;
}

RuleMap map_of(const Model& model, std::mt19937& random) {
    RuleMap map;
    for (std::uint64_t address = 0; address < model.size(); address++) {
        if (random() % 20 == 0) {
            map.start_function();
        }
        if (model[address] != 0) {
            map.append({address, address + 1}, sp_rule(x86_64(), model[address]));
        }
    }
    return map;
}

Model model_of(const RuleMap& map) {
    std::uint64_t reached = 0;
    for (const Span span : map) {
        EXPECT_TRUE(span.start >= reached && span.size() != 0);
        EXPECT_TRUE(span.start == reached || span.starts_function);
        reached = span.end;
    }
    Model model{};
    for (std::uint64_t address = 0; address < model.size(); address++) {
        model[address] = map.at(address) != nullptr ? map.at(address)->cfa.offset : 0;
    }
    return model;
}

TEST(RuleMap, OverlayFillsOnlyGaps) {
    std::mt19937 random(1);
    for (int round = 0; round < 200; round++) {
        const Model upper = random_model(random);
        const Model lower = random_model(random);
        Model expected{};
        std::ranges::transform(upper, lower, expected.begin(),
                               [](int above, int below) { return above != 0 ? above : below; });
        ASSERT_EQ(model_of(overlay(map_of(upper, random), map_of(lower, random))), expected);
    }
}

TEST(RuleMap, DiffReportsExactlyTheAddressesThatDiffer) {
    std::mt19937 random(2);
    for (int round = 0; round < 200; round++) {
        const Model found = random_model(random);
        const Model expected = random_model(random);
        Model patched = found;
        diff(x86_64(), map_of(found, random), map_of(expected, random),
             [&](const Difference& part) {
                 for (std::uint64_t address = part.start; address < part.end; address++) {
                     EXPECT_NE(patched.at(address), expected.at(address));
                     EXPECT_EQ(part.found != nullptr ? part.found->cfa.offset : 0,
                               found.at(address));
                     patched.at(address) = part.expected != nullptr ? part.expected->cfa.offset : 0;
                 }
             });
        ASSERT_EQ(patched, expected);
    }
}

TEST(RuleMap, RemovingRulesLeavesGaps) {
    std::mt19937 random(3);
    Model model = random_model(random);
    RuleMap map = map_of(model, random);
    map.remove_if([](const sframe_rule& rule) { return rule.cfa.offset == 16; });
    std::ranges::replace(model, 16, 0);
    EXPECT_EQ(model_of(map), model);

    std::uint64_t in_gaps = 0;
    for (const Range& gap : map.gaps({0, model.size()})) {
        in_gaps += gap.size();
    }
    EXPECT_EQ(in_gaps, std::ranges::count(model, 0));
}

TEST(Rule, SpellingsOfOnePlaceAreTheSameRule) {
    sframe_rule from_cfa = sp_rule(x86_64(), 24);
    sframe_rule from_sp = from_cfa;
    from_cfa.fp = {-16, SFRAME_BASE_CFA, SFRAME_DEREF};
    from_sp.fp = {8, SFRAME_AMD64_SP, SFRAME_DEREF};
    EXPECT_TRUE(same_rule(x86_64(), from_cfa, from_sp));

    from_sp.fp.offset = 0;
    const RuleParts parts = differences(x86_64(), from_cfa, from_sp);
    EXPECT_TRUE(parts.fp && !parts.cfa && !parts.ra);
    from_sp.flags |= rule_fp_undefined;
    EXPECT_TRUE(same_rule(x86_64(), from_cfa, from_sp));
}

}  // namespace
}  // namespace sframe
