// SPDX-License-Identifier: GPL-2.0-or-later
// What the decoder and the compiler accept, refuse and leave out.
#include <gtest/gtest.h>

#include <functional>

#include "core/helpers.hpp"
#include "support/header_defects.hpp"
#include "support/shared_rows.hpp"

namespace sframe::test {
namespace {

const std::string at_entry = "r7+8 [cfa-8] same";
const std::string after_push = "r7+16 [cfa-8] [cfa-16]";

RawFunction function_at(std::uint64_t start) {
    return {start, 0x10, {{0, true, {8}}, {1, true, {16, -16}}}};
}

RawTable three_functions(int version) {
    return {.version = version,
            .functions = {function_at(0x1000), function_at(0x1010), function_at(0x1020)}};
}

Verdict compile_one(const RawFunction& function, int version = 3) {
    return compile(RawTable{.version = version, .functions = {function}}.bytes());
}

TEST(Header, EachBrokenFieldHasItsOwnErrorAndOffset) {
    for (const int version : {1, 2, 3}) {
        for (const HeaderDefect& defect : header_defects) {
            SCOPED_TRACE(fmt::format("{} in V{}", defect.name, version));
            auto bytes = three_functions(version).bytes();
            defect.apply(bytes.data());
            const Verdict verdict = compile(bytes);
            EXPECT_FALSE(verdict.table);
            EXPECT_EQ(verdict.refusal.error, defect.error);
            EXPECT_EQ(verdict.refusal.offset, defect.offset);
        }
    }
}

TEST(Header, FlagsBelongToVersions) {
    const auto error = [](int version, std::uint8_t flags) {
        return compile(RawTable{.version = version, .flags = flags}.bytes()).refusal.error;
    };
    EXPECT_EQ(error(1, SFRAME_F_START_PCREL), SFRAME_ERR_FLAGS);
    EXPECT_EQ(error(2, SFRAME_F_START_PCREL | SFRAME_F_FRAME_POINTER), SFRAME_ERR_OK);
    EXPECT_EQ(error(3, SFRAME_F_FRAME_POINTER), SFRAME_ERR_FLAGS);
}

TEST(Header, AbiMustBeTheFiles) {
    EXPECT_EQ(compile(three_functions(2).bytes(), SFRAME_ABI_AARCH64_LE).refusal.error,
              SFRAME_ERR_ABI);
}

TEST(Header, EveryTruncationIsRefused) {
    const auto whole = three_functions(3).bytes();
    for (std::size_t size = 0; size < whole.size(); size++) {
        const Verdict verdict = compile({whole.begin(), whole.begin() + size});
        EXPECT_FALSE(verdict.table) << size;
        EXPECT_EQ(verdict.refusal.error == SFRAME_ERR_TRUNCATED, size < RawTable::header_bytes);
    }
}

TEST(Table, WithNoFunctionsCoversNothing) {
    EXPECT_EQ(rule_at(compile(RawTable{}.bytes()), 0), "none");
    EXPECT_EQ(rule_at(compile(RawTable{}.bytes()), code_start), "none");
}

TEST(Table, OrderIsVerifiedNotTrusted) {
    RawTable table = three_functions(2);
    std::swap(table.functions[1], table.functions[2]);
    const Verdict verdict = compile(table.bytes());
    EXPECT_EQ(verdict.refusal.error, SFRAME_ERR_UNSORTED);
    EXPECT_EQ(verdict.refusal.offset, table.entry_offset(2));
}

TEST(Table, SpanMustFit32Bits) {
    const RawTable table{.version = 3, .functions = {function_at(0x1000), function_at(1ULL << 33)}};
    EXPECT_EQ(compile(table.bytes(), SFRAME_ABI_AMD64, false, 1ULL << 40).refusal.error,
              SFRAME_ERR_SPAN);
}

TEST(Table, DistinctRulesAreBounded) {
    RawFunction function{0x1000, 1 << 20, {}};
    for (std::uint32_t i = 0; i < 65534; i++) {
        function.rows.push_back({i, true, {std::int32_t(8 * i)}});
    }
    EXPECT_EQ(rule_at(compile_one(function, 2), 0x1000 + 65533), "r7+524264 [cfa-8] same");
    function.rows.push_back({70000, true, {1}});
    EXPECT_EQ(compile_one(function, 2).refusal.error, SFRAME_ERR_TOO_MANY_RULES);
}

// Rows that lie so far apart leave a byte for the rule's number.
TEST(Table, RowsWidenWhenTheirRulesDoNotFit) {
    constexpr std::uint32_t distance = 40000;
    for (const auto& [rows, row_bytes] : {std::pair{255U, 3U}, {256U, 4U}}) {
        RawFunction function{0x1000, rows * distance, {}};
        for (std::uint32_t i = 0; i < rows; i++) {
            function.rows.push_back({i * distance, true, {std::int32_t(8 * i)}});
        }
        const Verdict verdict = compile_one(function, 2);
        ASSERT_TRUE(verdict.table);
        EXPECT_EQ(verdict.table->format.bytes, row_bytes);
        for (std::uint32_t i = 0; i < rows; i++) {
            for (const std::uint32_t offset : {i * distance, (i + 1) * distance - 1}) {
                ASSERT_EQ(rule_at(verdict, 0x1000 + offset),
                          fmt::format("r7+{} [cfa-8] same", 8 * i));
            }
        }
    }
}

TEST(Table, SharedRowsAreReadOnlyAsOftenAsTheHeaderCountsThem) {
    const Verdict verdict = compile(with_shared_rows(1000));
    ASSERT_TRUE(verdict.table);
    EXPECT_EQ(verdict.table->section_rows, 1000);
    ASSERT_EQ(verdict.bad_functions.size(), 999);
    EXPECT_EQ(verdict.bad_functions[0].refusal.error, SFRAME_ERR_FN_ROW_COUNT);
}

TEST(Table, SharedBadRowsAreNotReadAgainAndAgain) {
    const Verdict verdict = compile(with_shared_rows(1000, true));
    EXPECT_EQ(verdict.refusal.error, SFRAME_ERR_TOO_MANY_BAD_ROWS);
    EXPECT_LE(verdict.bad_functions.size(), 3);
}

void expect_only_middle_lost(const std::vector<std::uint8_t>& bytes, sframe_error error) {
    SCOPED_TRACE(error_name(error).id.data());
    const Verdict verdict = compile(bytes);
    ASSERT_EQ(verdict.bad_functions.size(), 1);
    EXPECT_EQ(verdict.bad_functions[0].refusal.error, error);
    EXPECT_GE(verdict.bad_functions[0].refusal.offset, RawTable::header_bytes);
    EXPECT_EQ(rule_at(verdict, 0x100f), after_push);
    EXPECT_EQ(rule_at(verdict, 0x1010), "none");
    EXPECT_EQ(rule_at(verdict, 0x101f), "none");
    EXPECT_EQ(rule_at(verdict, 0x1020), at_entry);
}

TEST(Function, ABadOneCostsOnlyItself) {
    const auto flexible = [](const std::vector<std::int32_t>& words) {
        return [=](RawFunction& f) {
            f.type = SFRAME_FDE_FLEXIBLE;
            f.rows = {{0, false, words}};
        };
    };
    const std::vector<std::pair<sframe_error, std::function<void(RawFunction&)>>> cases{
        {SFRAME_ERR_FN_WIDTH, [](auto& f) { f.info = 6; }},
        {SFRAME_ERR_FN_TYPE, [](auto& f) { f.type = 2; }},
        {SFRAME_ERR_FN_TYPE, [](auto& f) { f.type = SFRAME_FDE_EXTENDED; }},
        {SFRAME_ERR_FN_REP_SIZE, [](auto& f) { f.info |= SFRAME_FDE_PCMASK; }},
        {SFRAME_ERR_FN_OUTSIDE_CODE, [](auto& f) { f.start = 0; }},
        {SFRAME_ERR_FN_OUTSIDE_CODE, [](auto& f) { f.start = -8; }},
        {SFRAME_ERR_FN_OUTSIDE_CODE, [](auto& f) { f.size = UINT32_MAX; }},
        {SFRAME_ERR_FN_OVERLAP, [](auto& f) { f.start--; }},
        {SFRAME_ERR_ROW_WIDTH, [](auto& f) { f.rows[1].width_code = 3; }},
        {SFRAME_ERR_ROW_WORDS, [](auto& f) { f.rows[1].words.push_back(0); }},
        {SFRAME_ERR_ROW_ORDER, [](auto& f) { f.rows[0].start = 2; }},
        {SFRAME_ERR_ROW_OUTSIDE, [](auto& f) { f.rows[1].start = f.size + 1; }},
        {SFRAME_ERR_ROW_WORDS, flexible({0x39})},
        {SFRAME_ERR_ROW_WORDS, flexible({0x39, 8, 0, 0, 0})},
        {SFRAME_ERR_ROW_RULE, flexible({0x02, 8})},
        {SFRAME_ERR_ROW_RULE, flexible({0, 0})},
        {SFRAME_ERR_ROW_RULE, flexible({-1, 0})},
    };
    for (const auto& [error, damage] : cases) {
        RawTable table = three_functions(3);
        damage(table.functions[1]);
        expect_only_middle_lost(table.bytes(), error);
    }
}

TEST(Function, DataOutsideTheRowAreaCostsOnlyItself) {
    for (const int version : {2, 3}) {
        const RawTable table = three_functions(version);
        auto bytes = table.bytes();
        overwrite(bytes, table.entry_offset(1) + (version == 3 ? 12 : 8), UINT32_MAX);
        expect_only_middle_lost(bytes, SFRAME_ERR_FN_DATA_BOUNDS);
    }
    const RawTable table = three_functions(2);
    auto bytes = table.bytes();
    overwrite(bytes, table.entry_offset(1) + 8, bytes.size() - table.entry_offset(3) - 1);
    expect_only_middle_lost(bytes, SFRAME_ERR_ROW_BOUNDS);
}

TEST(Oddities, OfCorrectToolchainsAreAccepted) {
    RawTable table = three_functions(2);
    table.aux_bytes = 5;
    table.functions[0].rows.push_back({2, true, {16, -16}});
    table.functions[0].rows.push_back({0x10, true, {99}});
    table.functions[1].rep_size = 4;
    table.functions.insert(table.functions.begin() + 2, {0x1020, 0, {{0, true, {77}}}});
    table.functions.push_back({0x1020, 0, {{0, true, {77}}}});
    auto bytes = table.bytes();
    bytes.resize(bytes.size() + 100, 0xee);

    const Verdict verdict = compile(bytes);
    EXPECT_TRUE(verdict.bad_functions.empty());
    EXPECT_EQ(rule_at(verdict, 0x1010), at_entry);
    EXPECT_EQ(rule_at(verdict, 0x1014), after_push);
    EXPECT_EQ(rule_at(verdict, 0x1020), at_entry);
    EXPECT_EQ(rule_at(verdict, 0x1030), "none");
}

TEST(Rows, FlexibleWordsAsRealAssemblersWriteThem) {
    const auto rule = [](const std::vector<std::int32_t>& words) {
        return rule_at(compile_one({0x1000, 1, {{0, false, words, 0}}, 0, 1}), 0x1000);
    };
    EXPECT_EQ(rule({0x51, 0}), "r10+0 [cfa-8] same");
    EXPECT_EQ(rule({0x39, 0, 0x29, 0}), "r7+0 r5+0 same");
    EXPECT_EQ(rule({0x39, 0x10, 0x02, 0xf0}), "r7+16 [cfa-16] same");
    EXPECT_EQ(rule({0x33, 0xf8, 0, 0x33, 0}), "[r6-8] [cfa-8] [r6+0]");
    EXPECT_EQ(rule({0x39, 8, 0, 0x91, 0}), "r7+8 [cfa-8] r18+0");
    EXPECT_EQ(rule({0x39, 8, 0x02, 0xf0, 0x02, 0xe8}), "r7+8 [cfa-16] [cfa-24]");
}

TEST(Rows, OutermostAndSignalFrames) {
    const RawFunction no_words{0x1000, 1, {{0, false, {}}}};
    EXPECT_EQ(rule_at(compile_one(no_words, 3), 0x1000), "outermost");
    EXPECT_EQ(rule_at(compile_one(no_words, 2), 0x1000), "outermost");
    EXPECT_EQ(rule_at(compile_one(no_words, 1), 0x1000), "none");
    EXPECT_EQ(rule_at(compile_one({0x1000, 1, {}}, 3), 0x1000), "outermost");
    EXPECT_EQ(rule_at(compile_one({0x1000, 1, {}}, 2), 0x1000), "none");
    EXPECT_EQ(rule_at(compile_one({0x1000, 1, {}, SFRAME_FDE_SIGNAL}), 0x1000),
              "[r7+160] [r7+168] [r7+120] signal");
    EXPECT_EQ(rule_at(compile_one({0x1000, 1, {{0, true, {8}}}, SFRAME_FDE_SIGNAL}), 0x1000),
              at_entry + " signal");
}

TEST(Rows, AArch64InBothByteOrders) {
    for (const std::uint8_t abi : {SFRAME_ABI_AARCH64_BE, SFRAME_ABI_AARCH64_LE}) {
        const RawFunction function{
            0x1000,
            12,
            {{0, true, {0}}, {4, true, {300, -8}, 1}, {8, false, {16, -8, -16}, 2, true}}};
        const Verdict verdict = compile(RawTable{.abi = abi, .functions = {function}}.bytes(), abi);
        EXPECT_EQ(rule_at(verdict, 0x1000), "r31+0 same same");
        EXPECT_EQ(rule_at(verdict, 0x1004), "r31+300 [cfa-8] same");
        EXPECT_EQ(rule_at(verdict, 0x1008), "r29+16 [cfa-8] [cfa-16] signed");
    }
}

}  // namespace
}  // namespace sframe::test
