// SPDX-License-Identifier: GPL-2.0-or-later
#include <dwarf.h>
#include <gmock/gmock.h>

#include <random>

#include "cfi/eh_frame.hpp"
#include "oracle/libdw_rules.hpp"

namespace sframe::cfi {
namespace {

using Code = std::vector<std::uint8_t>;
using testing::HasSubstr;

const std::string library_directory = "/usr/lib/x86_64-linux-gnu/";
constexpr std::uint64_t section_address = 0x9000;
constexpr std::uint64_t function_start = 0x1000;
constexpr std::uint32_t function_size = 0x100;
constexpr std::uint8_t minus_8 = 0x78;

Code operator+(Code left, const Code& right) {
    left.insert(left.end(), right.begin(), right.end());
    return left;
}

// A section with one CIE and one FDE.
struct Example {
    Code instructions;
    const Arch& arch = x86_64();
    std::string augmentation = "zR";
    std::uint8_t aarch64_return_column = 30;

    Code word(std::uint32_t value) const {
        const auto bytes = std::bit_cast<std::array<std::uint8_t, 4>>(
            arch.abi.big_endian ? htobe32(value) : htole32(value));
        return {bytes.begin(), bytes.end()};
    }

    Code entry(const Code& body) const { return word(body.size()) + body; }

    Code bytes() const {
        const Code amd64{1,
                         minus_8,
                         16,
                         1,
                         DW_EH_PE_pcrel | DW_EH_PE_sdata4,
                         DW_CFA_def_cfa,
                         7,
                         8,
                         DW_CFA_offset | 16,
                         1};
        const Code aarch64{
            4,  minus_8, aarch64_return_column, 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_CFA_def_cfa,
            31, 0};
        const Code cie = entry(word(0) + Code{1} + Code(augmentation.begin(), augmentation.end()) +
                               Code{0} + (&arch == &x86_64() ? amd64 : aarch64));
        const std::uint64_t start_field = section_address + cie.size() + 8;
        return cie + entry(word(cie.size() + 4) + word(function_start - start_field) +
                           word(function_size) + Code{0} + instructions);
    }
};

struct Reading {
    std::vector<Fde> fdes;
    std::vector<Row> rows;
    std::string trouble;
};

Reading read(const Input& input) {
    const EhFrame frame(input);
    Reading reading{frame.fdes(), {}, {}};
    for (const Problem& problem : frame.problems()) {
        reading.trouble += problem.text;
    }
    RowReader reader(frame);
    for (const Fde& fde : frame.fdes()) {
        reader.start(fde);
        std::uint64_t reached = fde.start;
        while (const Row* row = reader.next()) {
            EXPECT_TRUE(row->start == reached && row->start < row->end && row->end <= fde.end());
            reached = row->end;
            reading.rows.push_back(*row);
        }
        EXPECT_EQ(reached == fde.end(), reader.error().empty());
        reading.trouble += reader.error();
    }
    return reading;
}

Reading read(const Example& example) {
    return read({example.arch, example.bytes(), section_address});
}

Row only_row(const Code& instructions) {
    const Reading reading = read(Example{instructions});
    EXPECT_EQ(reading.rows.size(), 1);
    return reading.rows.at(0);
}

Row row_with_cfa(const Code& expression) {
    return only_row(Code{DW_CFA_def_cfa_expression, static_cast<u8>(expression.size())} +
                    expression);
}

class SystemLibrary : public testing::TestWithParam<const char*> {};

TEST_P(SystemLibrary, AgreesWithLibdwAtEveryAddress) {
    const std::string path = library_directory + GetParam();
    if (access(path.c_str(), R_OK) != 0) {
        GTEST_SKIP() << path << " is not installed";
    }
    const ElfFile elf = ElfFile::open(path);
    const Region region = find_eh_frame(elf);
    const Reading reading =
        read({.arch = x86_64(), .bytes = region.bytes, .address = region.address});
    EXPECT_EQ(reading.trouble, "");

    const oracle::Libdw libdw(elf);
    const Row* row = reading.rows.data();
    sframe_rule rule{};
    const oracle::Tally tally = libdw.compare([&](std::uint64_t pc) {
        while (row->end <= pc && row != &reading.rows.back()) {
            row++;
        }
        rule = to_rule(*row, pc);
        return row->start <= pc && rule.kind != SFRAME_RULE_NONE ? &rule : nullptr;
    });
    EXPECT_EQ(reading.fdes.size(), libdw.count_fdes());
    EXPECT_EQ(tally.rows, reading.rows.size());
    EXPECT_EQ(tally.wrong_rows, 0) << tally.first_wrong;
    EXPECT_EQ(tally.missing_rows, 0) << tally.first_missing;
    EXPECT_EQ(tally.unjudged_rows, 0);
}

INSTANTIATE_TEST_SUITE_P(Cfi, SystemLibrary,
                         testing::Values("libc.so.6", "libstdc++.so.6", "libcrypto.so.3",
                                         "ld-linux-x86-64.so.2"));

TEST(Cfi, TheOracleNoticesAWrongRule) {
    const ElfFile elf = ElfFile::open("/proc/self/exe");
    const sframe_rule at_entry = to_rule(only_row({}), 0);
    const oracle::Tally tally = oracle::Libdw(elf).compare([&](auto) { return &at_entry; });
    EXPECT_GT(tally.wrong_rows, 0);
    EXPECT_LT(tally.wrong_rows, tally.rows);
}

TEST(Cfi, RestoreStateBringsBackTheCfaAndRegisters) {
    const Reading reading =
        read(Example{{DW_CFA_def_cfa_offset, 16, DW_CFA_offset | 6, 2, DW_CFA_advance_loc | 4,
                      DW_CFA_remember_state, DW_CFA_def_cfa_offset, 8, DW_CFA_restore | 6,
                      DW_CFA_advance_loc | 1, DW_CFA_restore_state}});
    ASSERT_EQ(reading.rows.size(), 3);
    EXPECT_EQ(reading.rows[1].fp.how, How::same);
    EXPECT_EQ(reading.rows[2].start, function_start + 5);
    EXPECT_EQ(reading.rows[2].cfa.place.offset, 16);
    EXPECT_EQ(reading.rows[2].fp, (Place{-16, SFRAME_BASE_CFA, How::deref}));
}

TEST(Cfi, PltExpressionIsEvaluatedForAnySwitchPoint) {
    for (const std::uint8_t switch_at : {9, 11}) {
        const Row row = row_with_cfa({DW_OP_breg7, 8, DW_OP_breg16, 0, DW_OP_lit15, DW_OP_and,
                                      static_cast<u8>(DW_OP_lit0 + switch_at), DW_OP_ge, DW_OP_lit3,
                                      DW_OP_shl, DW_OP_plus});
        const std::uint64_t stub = function_start + 32;
        EXPECT_EQ(to_rule(row, stub + switch_at - 1).cfa.offset, 8);
        EXPECT_EQ(to_rule(row, stub + switch_at).cfa.offset, 16);
        EXPECT_EQ(rule_end(row, stub), stub + switch_at);
        EXPECT_EQ(rule_end(row, stub + switch_at), stub + 16);
    }
}

// libgcrypt's assembly relies on this, and libgcc and readelf read it so. libdw gives up.
TEST(Cfi, ANewRegisterEndsAnExpressionAndKeepsTheOldOffset) {
    const Row row = only_row({DW_CFA_def_cfa_offset, 56, DW_CFA_def_cfa_expression, 3, DW_OP_breg7,
                              0, DW_OP_deref, DW_CFA_def_cfa_register, 7});
    EXPECT_EQ(row.cfa.place, (Place{56, 7, How::value}));
}

TEST(Cfi, IndexedExpression) {
    const Row row = row_with_cfa({DW_OP_breg7, 8, DW_OP_breg9, 0, DW_OP_lit8, DW_OP_mul, DW_OP_plus,
                                  DW_OP_deref, DW_OP_plus_uconst, 24});
    EXPECT_EQ(row.cfa, (Cfa{{8, 7, How::deref}, 24, 9, 8, {}, {}}));
}

TEST(Cfi, ASecondReadIsAHop) {
    const Row row = row_with_cfa(
        {DW_OP_breg7, 56, DW_OP_deref, DW_OP_plus_uconst, 24, DW_OP_deref, DW_OP_plus_uconst, 16});
    const sframe_rule rule = to_rule(row, row.start);
    EXPECT_THAT(rule.cfa, testing::FieldsAre(56, 7, SFRAME_DEREF));
    EXPECT_EQ(rule.stack_switch.num_hops, 1);
    EXPECT_EQ(rule.stack_switch.hops[0], 24);
    EXPECT_EQ(rule.cfa_addend, 16);
}

TEST(Cfi, OtherExpressionsAreUnsupported) {
    const std::vector<Code> expressions = {
        {},
        {DW_OP_lit8},
        {DW_OP_plus},
        {DW_OP_breg7},
        {DW_OP_breg16, 0},
        {DW_OP_breg7, 0, DW_OP_deref, DW_OP_deref, DW_OP_deref},
        {DW_OP_breg7, 0, DW_OP_breg6, 0, DW_OP_minus},
        {DW_OP_breg7, 0, DW_OP_lit15, DW_OP_and},
        {DW_OP_breg7, 0, DW_OP_breg16, 0, DW_OP_lit15, DW_OP_and, DW_OP_plus},
        {DW_OP_breg7, 0, DW_OP_breg9, 0, DW_OP_lit3, DW_OP_mul, DW_OP_plus},
        {DW_OP_breg7, 0, DW_OP_skip, 0xfd, 0xff},
        Code(100, DW_OP_lit0),
    };
    for (const Code& expression : expressions) {
        const Row row = row_with_cfa(expression);
        EXPECT_EQ(row.cfa.place.how, How::unsupported) << testing::PrintToString(expression);
        EXPECT_EQ(to_rule(row, row.start).kind, SFRAME_RULE_NONE);
    }
}

TEST(Cfi, ARuleForSpBecomesTheCfa) {
    const Row row = only_row({DW_CFA_def_cfa, 1, 0, DW_CFA_offset_extended_sf, 7, 0x6c,
                              DW_CFA_offset_extended_sf, 16, 0x6b});
    const sframe_rule rule = to_rule(row, row.start);
    EXPECT_THAT(rule.cfa, testing::FieldsAre(160, 1, SFRAME_DEREF));
    EXPECT_THAT(sframe_place(rule.ra), testing::FieldsAre(168, 1, SFRAME_DEREF));
}

TEST(Cfi, Aarch64SignsTheReturnAddressInEitherByteOrder) {
    for (const bool big_endian : {false, true}) {
        const Code two_instructions = big_endian ? Code{0, 2} : Code{2, 0};
        const Code code =
            Code{DW_CFA_advance_loc | 1, DW_CFA_AARCH64_negate_ra_state, DW_CFA_advance_loc2} +
            two_instructions +
            Code{DW_CFA_offset | 29, 2, DW_CFA_offset | 30, 1, DW_CFA_AARCH64_negate_ra_state};
        const Reading reading = read(Example{code, arm64(big_endian), "zRB"});
        ASSERT_EQ(reading.rows.size(), 3);
        EXPECT_TRUE(reading.fdes[0].key_b);
        EXPECT_EQ(reading.rows[1].start, function_start + 4);
        EXPECT_EQ(to_rule(reading.rows[1], 0).flags, SFRAME_RULE_RA_SIGNED);
        EXPECT_EQ(reading.rows[1].ra.how, How::same);
        EXPECT_EQ(reading.rows[2].start, function_start + 12);
        EXPECT_FALSE(reading.rows[2].ra_signed);
        EXPECT_EQ(reading.rows[2].fp.offset, -16);
        EXPECT_EQ(reading.rows[2].ra.offset, -8);
    }
}

TEST(Cfi, AReturnColumnWithNoRuleNamesTheRegister) {
    const Code code{DW_CFA_advance_loc | 1, DW_CFA_offset | 15, 1, DW_CFA_advance_loc | 1,
                    DW_CFA_restore | 15};
    const Reading reading = read(Example{code, arm64(false), "zR", 15});
    ASSERT_EQ(reading.rows.size(), 3);
    EXPECT_THAT(reading.rows[0].ra, testing::FieldsAre(0, 15, How::value));
    EXPECT_THAT(reading.rows[1].ra, testing::FieldsAre(-8, SFRAME_BASE_CFA, How::deref));
    EXPECT_EQ(reading.rows[2].ra, reading.rows[0].ra);
}

TEST(Cfi, BadInstructionsKeepTheRowsBeforeThem) {
    const std::pair<Code, const char*> cases[] = {
        {{DW_CFA_restore_state}, "never remembered"},
        {Code(2000, DW_CFA_remember_state), "too many"},
        {{DW_CFA_def_cfa, 7}, "cut short"},
        {{DW_CFA_def_cfa_expression, 100}, "cut short"},
        {{DW_CFA_high_user, 0}, "unknown"},
        {{DW_CFA_AARCH64_negate_ra_state}, "another architecture"},
    };
    for (const auto& [code, why] : cases) {
        const Reading reading = read(Example{Code{DW_CFA_advance_loc | 1} + code});
        EXPECT_EQ(reading.rows.size(), 1);
        EXPECT_THAT(reading.trouble, HasSubstr(why));
    }
}

TEST(Cfi, BadEntriesCostOnlyThemselves) {
    const Code bad = Example{{}, x86_64(), "z?"}.bytes();
    const Code bytes = bad + Code(4, 0) + Example{}.bytes() + Code{9, 9, 9, 9};
    const Reading reading = read({.arch = x86_64(), .bytes = bytes});
    EXPECT_EQ(reading.fdes.size(), 1);
    EXPECT_THAT(reading.trouble,
                testing::AllOf(HasSubstr("unknown augmentation"), HasSubstr("no usable CIE"),
                               HasSubstr("runs past")));
    EXPECT_TRUE(read({.arch = x86_64(), .bytes = bytes, .ends_at_terminator = true}).fdes.empty());
}

TEST(Cfi, DamagedSectionsStillGiveWellFormedRows) {
    const ElfFile elf = ElfFile::open("/proc/self/exe");
    const Bytes original = find_eh_frame(elf).bytes.first(1024);
    std::mt19937 random(1);
    std::size_t rows = 0;
    for (int round = 0; round < 2000; round++) {
        Code bytes(original.begin(), original.end());
        for (int flip = 0; flip < 8; flip++) {
            bytes[random() % bytes.size()] = random();
        }
        for (const Row& row : read({.arch = x86_64(), .bytes = bytes}).rows) {
            EXPECT_LE(to_rule(row, row.start).kind, SFRAME_RULE_OUTERMOST);
            rows++;
        }
    }
    EXPECT_GT(rows, 0);
}

}  // namespace
}  // namespace sframe::cfi
