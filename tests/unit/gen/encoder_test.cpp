// SPDX-License-Identifier: GPL-2.0-or-later
// What the encoder writes, the core must read back.
#include "gen/encoder.hpp"

#include <gtest/gtest.h>

#include <random>

namespace sframe::gen {
namespace {

constexpr std::uint64_t code_start = 0x1000;
constexpr std::uint64_t section_address = 0x40000000;

Verdict compile(const Encoder& encoder, Dialect reader) {
    const std::vector<std::uint8_t> bytes = encoder.finish(section_address);
    sframe_section section{};
    sframe_refusal refusal{};
    EXPECT_TRUE(sframe_read_header(&section, bytes.data(), bytes.size(), section_address, &refusal));
    EXPECT_EQ(section.length, bytes.size());
    section.allow_extended = reader == Dialect::extended;
    return compile_table(section, {SFRAME_ABI_AMD64, 1, {{0, 0, section_address}}});
}

class RandomRules {
public:
    unsigned below(unsigned limit) { return random_() % limit; }

    sframe_rule next() {
        sframe_rule rule = sp_rule(offset());
        if (rarely()) {
            return {{}, {}, {}, 0, 0, static_cast<u8>(below(2) * SFRAME_RULE_OUTERMOST), 0, 0, 0};
        }
        for (sframe_place* place : {&rule.cfa, &rule.ra, &rule.fp}) {
            if (rarely()) {
                *place = {offset(), static_cast<u16>(rarely() ? SFRAME_BASE_CFA : below(40)),
                          static_cast<u16>(SFRAME_VALUE + below(2))};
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
            rule.flags |= SFRAME_RULE_TRACKS_ANCHOR;
            rule.anchor_offset = static_cast<s16>(offset());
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
    Encoder encoder(GetParam());
    std::vector<std::pair<Range, sframe_rule>> expected;
    constexpr std::uint64_t spacing = 0x100000;
    for (std::uint64_t index = 500; index > 0; index--) {
        const std::uint64_t start = index * spacing;
        std::vector<Row> rows;
        std::uint32_t offset = 0;
        for (unsigned left = 1 + random.below(7); left > 0; left--) {
            const std::uint32_t length = 1 + random.below(1U << random.below(18));
            rows.push_back({offset, random.next()});
            expected.push_back({{start + offset, start + offset + length}, rows.back().rule});
            offset += length;
        }
        encoder.add_function({start, start + offset}, rows);
    }

    const Verdict verdict = compile(encoder, GetParam());
    ASSERT_TRUE(verdict.table && verdict.bad_functions.empty());
    std::size_t encoded = 0;
    for (const auto& [range, rule] : expected) {
        encoded += encoder.can_encode(rule) ? 1 : 0;
        for (const std::uint64_t address : {range.start, range.end - 1}) {
            const sframe_rule* found = sframe_lookup(verdict.table.get(), address);
            ASSERT_EQ(found != nullptr, encoder.can_encode(rule)) << address;
            ASSERT_TRUE(found == nullptr || same_rule(*found, rule)) << address;
        }
    }
    EXPECT_GT(encoded, expected.size() / 2);
    EXPECT_LT(encoded, expected.size());
}

INSTANTIATE_TEST_SUITE_P(Encoder, Encoding, testing::Values(Dialect::standard, Dialect::extended),
                         [](const auto& info) {
                             return info.param == Dialect::standard ? "standard" : "extended";
                         });

TEST(Encoder, SplitsAFunctionWithMoreRowsThanAnEntryHolds) {
    constexpr std::uint32_t count = 140'000;
    std::vector<Row> rows;
    for (std::uint32_t offset = 0; offset < count; offset++) {
        rows.push_back({offset, sp_rule(8 + offset % 7 * 8)});
    }
    Encoder encoder(Dialect::standard);
    encoder.add_function({code_start, code_start + count}, rows);
    EXPECT_EQ(encoder.num_functions(), 3);

    const Verdict verdict = compile(encoder, Dialect::standard);
    ASSERT_TRUE(verdict.table);
    for (const Row& row : rows) {
        const sframe_rule* found = sframe_lookup(verdict.table.get(), code_start + row.offset);
        ASSERT_TRUE(found != nullptr && same_rule(*found, row.rule)) << row.offset;
    }
}

TEST(Encoder, StubsRepeat) {
    const Row stub[] = {{0, sp_rule(8)}, {11, sp_rule(16)}};
    Encoder encoder(Dialect::standard);
    encoder.add_stubs({code_start, code_start + 1600}, 16, stub);
    EXPECT_EQ(encoder.num_rows(), 2);

    const Verdict verdict = compile(encoder, Dialect::standard);
    ASSERT_TRUE(verdict.table);
    EXPECT_EQ(sframe_lookup(verdict.table.get(), code_start + 800 + 10)->cfa.offset, 8);
    EXPECT_EQ(sframe_lookup(verdict.table.get(), code_start + 800 + 11)->cfa.offset, 16);
}

TEST(Encoder, OnlyAFunctionThatNeedsTheExtensionUsesIt) {
    Row row{0, sp_rule(8)};
    Encoder encoder(Dialect::extended);
    encoder.add_function({code_start, code_start + 1}, {&row, 1});
    row.rule.cfa_addend = 8;
    encoder.add_function({code_start + 1, code_start + 2}, {&row, 1});

    const Verdict as_file = compile(encoder, Dialect::standard);
    ASSERT_EQ(as_file.bad_functions.size(), 1);
    EXPECT_EQ(as_file.bad_functions[0].refusal.error, SFRAME_ERR_FN_TYPE);
    EXPECT_EQ(as_file.bad_functions[0].function.start, code_start + 1);
}

}  // namespace
}  // namespace sframe::gen
