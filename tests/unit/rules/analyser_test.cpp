// SPDX-License-Identifier: GPL-2.0-or-later
// The analyser, through the generator, on the functions of idioms-*.S.
#include <gtest/gtest.h>

#include <algorithm>

#include "elf/symbols.hpp"
#include "gen/generate.hpp"
#include "rules/from_cfi.hpp"
#include "rules/from_sframe.hpp"

namespace sframe {
namespace {

class Idioms : public testing::Test {
protected:
    explicit Idioms(const std::string& arch_name = "x86_64") : prefix(IDIOMS + arch_name) {}

    Range range_of(std::string_view name) const {
        const std::vector<Symbol> symbols = function_symbols(bare);
        const Symbol& symbol =
            symbols.at(std::ranges::find(symbols, name, &Symbol::name) - symbols.begin());
        return {symbol.address, symbol.address + symbol.size};
    }

    const sframe_rule* rule_at(std::string_view name) const {
        return table.rules.at(range_of(name).start);
    }

    void expect_rules_of_true_cfi(std::string_view name) const {
        const Range range = range_of(name);
        const ElfFile right = ElfFile::open(prefix + "-right.so");
        const Region region = find_eh_frame(right);
        const cfi::EhFrame frame({arch, region.bytes, region.address});
        RuleMap expected;
        CfiSource(frame, [](Range) { return true; }).read(range, expected);
        ASSERT_TRUE(!expected.empty() && expected.gaps(range).empty());

        RuleMap found;
        found.append_part(table.rules, range);
        diff(arch, found, expected, [&](const Difference& part) {
            ADD_FAILURE() << "at +" << part.start - range.start << ": "
                          << (part.found ? describe(arch, *part.found) : "no rule") << ", for "
                          << describe(arch, *part.expected);
        });
    }

    const std::string prefix;
    const ElfFile bare = ElfFile::open(prefix + "-bare.so");
    const Arch& arch = gen::require_supported(bare);
    const gen::Table table = gen::generate(bare, gen::Dialect::extended);
};

class Idiom : public Idioms, public testing::WithParamInterface<const char*> {};

TEST_P(Idiom, GetsTheRulesOfItsTrueCfi) {
    expect_rules_of_true_cfi(GetParam());
}

INSTANTIATE_TEST_SUITE_P(
    Analyser, Idiom,
    testing::Values("old_sp_in_a_register", "old_sp_in_a_slot", "cases_that_only_a_table_reaches",
                    "call_that_does_not_return", "leaf_after_it", "function_after_data",
                    "jump_over_a_prefix", "return_address_in_a_register",
                    "fence_on_the_return_address", "stack_probe", "stack_probe_with_cfi",
                    "landing_pad_after_late_cfi", "pushes_under_one_rule",
                    "second_exit_forgets_the_frame", "epilogue_with_no_cfi", "switch_of_stacks",
                    "restores_by_a_move", "saves_in_another_slot", "saves_twice",
                    "cold_part_after_a_nop", "entry_that_runs_through_padding",
                    "frameless_callers_that_share_an_end"),
    [](const auto& info) { return info.param; });

TEST_F(Idioms, CodeThatIsReachedAtTwoDepthsGetsNoRule) {
    EXPECT_NE(rule_at("shares_its_end"), nullptr);
    EXPECT_NE(rule_at("shares_it_deeper"), nullptr);
    EXPECT_EQ(rule_at("shared_end"), nullptr);
}

// A rule there would end the walk, where a frame pointer can go on.
TEST_F(Idioms, AScratchRegisterDoesNotLeadBackFromAnotherStack) {
    EXPECT_NE(rule_at("leaves_its_stack"), nullptr);
    EXPECT_EQ(rule_at("on_another_stack"), nullptr);
}

TEST_F(Idioms, UnusualEntryCodeIsNotTakenForAFunction) {
    EXPECT_EQ(rule_at("_start"), nullptr);
}

TEST_F(Idioms, SignalReturnIsASignalFrame) {
    ASSERT_NE(rule_at("signal_return"), nullptr);
    EXPECT_EQ(rule_at("signal_return")->flags, SFRAME_RULE_SIGNAL);
    // The walker looks a return address up one byte early, and tries this rule only if that fails.
    EXPECT_EQ(table.rules.at(range_of("signal_return").start - 1), nullptr);
}

TEST_F(Idioms, OnlyTheParentHasACallerAfterClone) {
    ASSERT_TRUE(rule_at("after_clone") && rule_at("new_thread"));
    EXPECT_EQ(rule_at("after_clone")->flags, SFRAME_RULE_AFTER_CLONE);
    EXPECT_EQ(rule_at("after_clone")->cfa.offset, 8);
    EXPECT_EQ(rule_at("new_thread")->kind, SFRAME_RULE_OUTERMOST);
}

// It runs in the frame of some function of its runtime, and would pass for functions with none.
TEST(Analyser, CodeWithAStackOfItsOwnGetsNoRules) {
    for (const char* arch : {"x86_64", "arm64"}) {
        const ElfFile elf = ElfFile::open(IDIOMS + std::string(arch) + "-foreign.so");
        const gen::Table table = gen::generate(elf, gen::Dialect::extended);
        EXPECT_GT(table.code_bytes, 100);
        EXPECT_TRUE(table.rules.empty()) << arch;
    }
}

class Arm64Idioms : public Idioms {
protected:
    Arm64Idioms() : Idioms("arm64") {}
};

TEST_F(Arm64Idioms, GetTheRulesOfTheirTrueCfi) {
    for (const char* name :
         {"_start", "leaf_with_vectors_on_the_stack", "frame_of_varying_size",
          "large_frame_by_a_constant", "signed_with_key_b", "return_address_in_a_register",
          "cases_that_only_a_table_reaches", "call_that_does_not_return",
          "endless_function_after_it", "veneer_after_data", "frame_under_one_rule",
          "epilogue_with_no_cfi", "return_address_in_the_callers_frame",
          "resolver_whose_cfi_forgets_the_plt", "outlined_prologue", "another_return_column"}) {
        SCOPED_TRACE(name);
        expect_rules_of_true_cfi(name);
    }
}

TEST_F(Arm64Idioms, PlantedReturnAddressHasItsRuleOneByteEarly) {
    const auto rule_before = [&](std::string_view name) {
        const sframe_rule* rule = table.rules.at(range_of(name).start - 1);
        return rule != nullptr ? *rule : sframe_rule{};
    };
    EXPECT_TRUE(same_rule(arch, rule_before("signal_return"), sigreturn_rule(arch)));
    EXPECT_EQ(rule_before("coroutine_exit").kind, SFRAME_RULE_OUTERMOST);
}

TEST_F(Arm64Idioms, OnlyTheParentHasACallerAfterClone) {
    ASSERT_TRUE(rule_at("after_clone") && rule_at("new_thread"));
    EXPECT_EQ(rule_at("after_clone")->flags, SFRAME_RULE_AFTER_CLONE);
    EXPECT_EQ(rule_at("new_thread")->kind, SFRAME_RULE_OUTERMOST);
}

TEST_F(Arm64Idioms, AllComeBackFromTheEncodedTable) {
    const gen::Compiled compiled =
        gen::Program(bare).compile({table.section, table.address}, gen::Dialect::extended);
    ASSERT_TRUE(compiled.verdict.table && compiled.verdict.bad_functions.empty());
    diff(arch, read_section_rules(compiled.section, {}), table.rules,
         [](const Difference& part) { ADD_FAILURE() << std::hex << part.start; });
}

}  // namespace
}  // namespace sframe
