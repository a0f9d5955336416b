// SPDX-License-Identifier: GPL-2.0-or-later
// What the encoder writes, the core must read back.
#include "gen/encoder.hpp"

#include <gtest/gtest.h>

#include <cstring>
#include <random>

namespace sframe::gen {
namespace {

constexpr std::uint64_t code_start = 0x1000;
constexpr std::uint64_t section_address = 0x40000000;

const Arch& arch = x86_64();

Encoded encoded(const RuleMap& rules, Dialect dialect) {
    return encode(arch, dialect, rules, section_address);
}

Verdict compile(const Encoded& table, Dialect reader) {
    const std::vector<std::uint8_t>& bytes = table.section;
    sframe_section section{};
    sframe_refusal refusal{};
    EXPECT_TRUE(
        sframe_read_header(&section, bytes.data(), bytes.size(), section_address, &refusal));
    EXPECT_EQ(section.length, bytes.size());
    section.allow_extended = reader == Dialect::extended;
    return compile_table(section, {SFRAME_ABI_AMD64, 1, {{0, 0, section_address}}});
}

class RandomRules {
public:
    unsigned below(unsigned limit) { return random_() % limit; }

    sframe_rule next() {
        sframe_rule rule = sp_rule(arch, offset());
        if (rarely()) {
            return below(2) == 0 ? sframe_rule{} : outermost_rule();
        }
        for (sframe_place* place : {&rule.cfa, &rule.ra, &rule.fp}) {
            if (rarely()) {
                *place = {offset(), static_cast<u8>(rarely() ? SFRAME_BASE_CFA : below(40)),
                          static_cast<u8>(SFRAME_VALUE + below(2))};
            }
        }
        rule.cfa_addend = static_cast<s16>(rarely() ? offset() : 0);
        rule.flags = rarely() ? SFRAME_RULE_SIGNAL : 0;
        if (rarely()) {
            rule.flags |= SFRAME_RULE_INDEXED;
            rule.index_reg = below(16);
            rule.index_shift = below(4);
        }
        if (rarely()) {
            rule.flags |= SFRAME_RULE_JUMPS;
        }
        if (rarely()) {
            sframe_switch& stack_switch = rule.stack_switch;
            stack_switch.num_hops = below(SFRAME_MAX_HOPS + 1);
            std::generate_n(stack_switch.hops, stack_switch.num_hops, [&] { return offset(); });
            stack_switch.last_step = below(SFRAME_LAST_CONTEXT + 1);
            stack_switch.operand = static_cast<s16>(stack_switch.last_step != 0 ? offset() : 0);
        }
        return rule;
    }

private:
    bool rarely() { return below(8) == 0; }
    s32 offset() { return static_cast<s32>(random_()) >> below(32); }

    std::mt19937 random_{1};
};

class Encoding : public testing::TestWithParam<Dialect> {};

TEST_P(Encoding, RandomRulesComeBackAndOthersLeaveGaps) {
    RandomRules random;
    RuleMap rules;
    std::vector<std::pair<Range, sframe_rule>> expected;
    constexpr std::uint64_t spacing = 0x100000;
    for (std::uint64_t index = 1; index <= 500; index++) {
        const std::uint64_t start = index * spacing;
        std::uint32_t offset = 0;
        for (unsigned left = 1 + random.below(7); left > 0; left--) {
            const std::uint32_t length = 1 + random.below(1U << random.below(18));
            expected.push_back({{start + offset, start + offset + length}, random.next()});
            rules.append(expected.back().first, expected.back().second);
            offset += length;
        }
    }

    const Verdict verdict = compile(encoded(rules, GetParam()), GetParam());
    ASSERT_TRUE(verdict.table && verdict.bad_functions.empty());
    std::size_t encodable = 0;
    for (const auto& [range, rule] : expected) {
        encodable += can_encode(arch, GetParam(), rule) ? 1 : 0;
        for (const std::uint64_t address : {range.start, range.end - 1}) {
            const sframe_rule* found = sframe_lookup(verdict.table.get(), address);
            ASSERT_EQ(found != nullptr, can_encode(arch, GetParam(), rule)) << address;
            ASSERT_TRUE(found == nullptr || std::memcmp(found, &rule, sizeof(rule)) == 0)
                << address;
        }
    }
    EXPECT_GT(encodable, expected.size() / 2);
    EXPECT_LT(encodable, expected.size());
}

INSTANTIATE_TEST_SUITE_P(Encoder, Encoding, testing::Values(Dialect::standard, Dialect::extended),
                         [](const auto& info) {
                             return info.param == Dialect::standard ? "standard" : "extended";
                         });

TEST(Encoder, SplitsAFunctionWithMoreRowsThanAnEntryHolds) {
    constexpr std::uint32_t count = 140'000;
    RuleMap rules;
    for (std::uint64_t address = code_start; address < code_start + count; address++) {
        rules.append({address, address + 1}, sp_rule(arch, 8 + address % 7 * 8));
    }
    const Encoded table = encoded(rules, Dialect::standard);
    EXPECT_EQ(table.functions.size(), 3);

    const Verdict verdict = compile(table, Dialect::standard);
    ASSERT_TRUE(verdict.table);
    for (const Span span : rules) {
        const sframe_rule* found = sframe_lookup(verdict.table.get(), span.start);
        ASSERT_TRUE(found != nullptr && same_rule(arch, *found, span.rule)) << span.start;
    }
}

TEST(Encoder, OnlyTheExtendedDialectSaysWhereRegistersAreSaved) {
    const std::vector<CheckedFunction> checked{
        {{code_start, code_start + 1}, {}},
        {{code_start + 1, code_start + 2}, {1, {0x21}}},
        {{code_start + 2, code_start + 3}, {2, {1, 0, 0, 0, 0, 0xf0}}}};
    RuleMap rules;
    for (std::uint64_t address = code_start; address < code_start + 4; address++) {
        rules.start_function();
        rules.append({address, address + 1}, sp_rule(arch, 64));
    }
    for (const Dialect dialect : {Dialect::standard, Dialect::extended}) {
        const Verdict verdict =
            compile(encode(arch, dialect, rules, section_address, checked), dialect);
        ASSERT_TRUE(verdict.table);
        for (const CheckedFunction& function : checked) {
            sframe_rule expected = sp_rule(arch, 64);
            if (dialect == Dialect::extended) {
                expected.flags = SFRAME_RULE_CHECKED;
                expected.saves = function.saves;
            }
            EXPECT_TRUE(same_bytes(*sframe_lookup(verdict.table.get(), function.start), expected));
        }
        EXPECT_EQ(sframe_lookup(verdict.table.get(), code_start + 3)->flags, 0);
    }
}

TEST(Encoder, StubsRepeat) {
    RuleMap rules;
    for (std::uint64_t stub = code_start; stub < code_start + 1600; stub += 16) {
        rules.append({stub, stub + 11}, sp_rule(arch, 8));
        rules.append({stub + 11, stub + 16}, sp_rule(arch, 16));
    }
    const Encoded table = encoded(rules, Dialect::standard);
    EXPECT_EQ(table.rows, 2);

    const Verdict verdict = compile(table, Dialect::standard);
    ASSERT_TRUE(verdict.table);
    EXPECT_EQ(sframe_lookup(verdict.table.get(), code_start + 800 + 10)->cfa.offset, 8);
    EXPECT_EQ(sframe_lookup(verdict.table.get(), code_start + 800 + 11)->cfa.offset, 16);
}

TEST(Encoder, OnlyAFunctionThatNeedsTheExtensionUsesIt) {
    sframe_rule rule = sp_rule(arch, 8);
    RuleMap rules;
    rules.append({code_start, code_start + 1}, rule);
    rule.cfa_addend = 8;
    rules.start_function();
    rules.append({code_start + 1, code_start + 2}, rule);
    const Encoded table = encoded(rules, Dialect::extended);

    const Verdict as_file = compile(table, Dialect::standard);
    ASSERT_EQ(as_file.bad_functions.size(), 1);
    EXPECT_EQ(as_file.bad_functions[0].refusal.error, SFRAME_ERR_FN_TYPE);
    EXPECT_EQ(as_file.bad_functions[0].function.start, code_start + 1);
}

}  // namespace
}  // namespace sframe::gen
