// SPDX-License-Identifier: GPL-2.0-or-later
// What the findings say, on real toolchains' output and on damaged copies of it.
#include <random>

#include <gmock/gmock.h>

#include "lint/output/output.hpp"
#include "lint/sample.hpp"

namespace sframe::lint {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(LintFindings, SoundFilesOfEveryKindHaveNoError) {
    for (const char* name :
         {"v1", "v2", "v2-relative", "v3", "v1.o", "v2-partial.o", "v3-inline.o", "v2-stripped",
          "v3-no-section-headers", "v1-ibt.so", "aarch64-le.so", "aarch64-be.so", "aarch64-be.o"}) {
        const FileReport report = Sample(name).check();
        EXPECT_EQ(report.status, Status::checked) << name;
        EXPECT_THAT(rules_of(report, Severity::error), IsEmpty()) << name;
        EXPECT_THAT(findings_of(report, "unverified"), IsEmpty()) << name;
    }
    EXPECT_THAT(rules_of(Sample("v3-clean").check(), Severity::warning), IsEmpty());
}

TEST(LintFindings, ABadLinkGetsItsOwnErrorsAndNoOthers) {
    const auto errors = [](const char* name) {
        return rules_of(Sample(name).check(), Severity::error);
    };
    EXPECT_THAT(errors("gold"), ElementsAre("concatenated-tables", "header-not-sorted",
                                            "no-segment", "start-encoding"));
    EXPECT_THAT(errors("section-removed"), ElementsAre("no-sframe"));
    EXPECT_THAT(errors("mixed-generations"), ElementsAre("only-plt"));
    EXPECT_THAT(errors("v2-partial-inline.o"), ElementsAre("object-relocation"));
    EXPECT_THAT(Sample("gc-sections").check().findings.at(0).message, HasSubstr("--gc-sections"));
}

TEST(LintFindings, NamesEachFunctionThatTheAssemblerGotWrong) {
    EXPECT_THAT(
        symbols_of(Sample("v1-idioms.so").check(), "wrong-row"),
        ElementsAre("ra_undefined", "ra_undefined_late", "ra_moved", "cfa_in_rbx", "cfa_in_r11",
                    "fp_same_value", "remember_after_change", "nested_remember", "sp_val_offset"));

    const std::vector<Finding> wrong = findings_of(Sample("v3-idioms.so").check(), "wrong-row");
    ASSERT_EQ(wrong.size(), 1);
    EXPECT_EQ(wrong[0].location->label(), "nested_remember+0x5");
    EXPECT_EQ(wrong[0].found, "CFA=rsp+24");
    EXPECT_EQ(wrong[0].expected, "CFA=rsp+16");
}

TEST(LintFindings, FindsARowThatIsOneByteLate) {
    Sample sample("v2");
    sample.add<u8>(sample.row("small_frame", 1), 1);
    const std::vector<Finding> wrong = findings_of(sample.check(), "wrong-row");
    ASSERT_EQ(wrong.size(), 1);
    EXPECT_EQ(wrong[0].location->label(), "small_frame+0x4");
    EXPECT_EQ(wrong[0].bytes, 1);
}

TEST(LintFindings, ComparesAArch64Rows) {
    Sample big_endian("aarch64-be.so");
    big_endian.add<u8>(big_endian.row("leaf", 0) + 2, 16);
    EXPECT_EQ(findings_of(big_endian.check(), "wrong-row").at(0).found, "CFA=sp+16");

    Sample unsigned_row("aarch64-le.so");
    unsigned_row.add<u8>(unsigned_row.row("main", 1) + 1, -SFRAME_FRE_RA_SIGNED);
    EXPECT_EQ(findings_of(unsigned_row.check(), "wrong-row").at(0).expected, "RA=same (signed)");

    Sample other_key("aarch64-le.so");
    other_key.add<u8>(other_key.entry("main") + offsetof(sframe_fde_v1, info), SFRAME_FDE_KEY_B);
    EXPECT_EQ(findings_of(other_key.check(), "wrong-row").at(0).found, "signing key B");
}

TEST(LintFindings, KnowsAPltWithoutItsCfiOrItsSection) {
    EXPECT_THAT(symbols_of(Sample("v3-no-plt-cfi").check(), "wrong-plt-row"),
                ElementsAre(".plt.got"));
    EXPECT_THAT(symbols_of(Sample("v3-no-section-headers").check(), "wrong-plt-row"),
                ElementsAre("0x1040"));
    EXPECT_THAT(symbols_of(Sample("v1-ibt.so").check(), "wrong-plt-row"),
                ElementsAre(".plt", ".plt.sec"));
}

TEST(LintFindings, CoverageLeavesOutStartUpCodeAndSurvivesStripping) {
    // The symbols' sizes, from readelf
    const std::uint64_t realigned_frame = 90;
    const std::uint64_t the_others = 58 + 5 + 25 + 31 + 38 + 11;
    for (const char* name : {"v2", "v2-stripped", "v2-partial.o"}) {
        const Coverage coverage = Sample(name).check().coverage.value();
        EXPECT_EQ(coverage.covered_bytes, the_others) << name;
        EXPECT_EQ(coverage.code_bytes, the_others + realigned_frame) << name;
    }
    Sample complete("v3");
    complete.options.min_coverage = 100;
    EXPECT_THAT(findings_of(complete.check(), "low-coverage"), IsEmpty());
}

TEST(LintFindings, FrameSizesHaveNamesAndSourceLines) {
    for (const char* name : {"v2-debug-info", "v3-debug-info.o"}) {
        Sample sample(name);
        sample.options.max_frame_size = 64;  // exactly small_frame's
        const FileReport report = sample.check();
        ASSERT_THAT(symbols_of(report, "frame-too-large"), ElementsAre("large_frame"));
        const Finding large = findings_of(report, "frame-too-large").front();
        EXPECT_EQ(large.bytes, 70016);
        EXPECT_THAT(large.location->source.file, testing::EndsWith("frames.c"));
        EXPECT_EQ(large.location->source.line, 21);
        EXPECT_THAT(symbols_of(report, "frame-size-unknown"),
                    ElementsAre("dynamic_frame", "realigned_frame"));

        sample.options.max_frame_size = 63;
        EXPECT_THAT(symbols_of(sample.check(), "frame-too-large"),
                    ElementsAre("small_frame", "large_frame"));
    }
}

TEST(LintFindings, ANamedFileForAnotherMachineCannotPass) {
    Sample sample("v2");
    sample.set<u16>(offsetof(Elf64_Ehdr, e_machine), EM_RISCV);
    EXPECT_EQ(sample.check(Origin::named).status, Status::failed);
    EXPECT_EQ(sample.check(Origin::found).status, Status::skipped);
}

void expect_the_kernels_verdict(const Sample& sample) {
    Report report;
    const FileReport& file = report.files.emplace_back(sample.check(Origin::named));
    const Verdict verdict = load_table(as_bytes(sample.bytes), SFRAME_ABI_AMD64);
    ASSERT_TRUE(file.kernel);
    ASSERT_EQ(file.kernel->accepted(), verdict.table != nullptr);
    EXPECT_EQ(file.kernel->refusal.error, verdict.table ? SFRAME_ERR_OK : verdict.refusal.error);
    const bool kernel_objects = !verdict.table || !verdict.bad_functions.empty();
    if (kernel_objects && file.kernel->note.empty() && file.status != Status::skipped) {
        EXPECT_NE(report.exit_status(), exit_clean);
    }
    EXPECT_THAT(format_text(report, {}), testing::Not(HasSubstr("\033")));
}

TEST(LintFindings, AStaleTableFailsTheGateOnCoverageWithACure) {
    Sample sample("../../promises/released/unloaded-1.so");
    sample.add<u8>(sample.section(".text"), 1);
    sample.options.min_coverage = 90;
    const FileReport report = sample.check();
    EXPECT_THAT(rules_of(report, Severity::error), ElementsAre("low-coverage", "stale-table"));
    EXPECT_THAT(findings_of(report, "low-coverage").at(0).cure(), HasSubstr("--fix"));
}

TEST(LintFindings, DamageAnywhereNeverPassesWhatTheKernelRefuses) {
    constexpr int rounds = 400;
    constexpr std::size_t hot_bytes = 300;
    for (const char* name : {"v1", "v2-debug-info", "v3", "v3-debug-info.o", "aarch64-be.so"}) {
        Sample sample(name);
        const std::string original = sample.bytes;
        const std::array starts{std::size_t{SELFMAG}, sample.section(".sframe"),
                                sample.section(".eh_frame")};
        for (int round = 0; round < rounds; ++round) {
            SCOPED_TRACE(testing::Message() << name << ", seed " << round);
            std::minstd_rand random(round);
            sample.bytes = original;
            for (int edit = 0; edit <= round % 4; ++edit) {
                const std::size_t position =
                    random() % 2 == 0 ? SELFMAG + random() % (original.size() - SELFMAG)
                                      : starts.at(random() % starts.size()) + random() % hot_bytes;
                sample.set<u8>(position, random());
            }
            if (round % 16 == 0) {
                sample.bytes.resize(SELFMAG + random() % (original.size() - SELFMAG));
            }
            expect_the_kernels_verdict(sample);
        }
    }
}

}  // namespace
}  // namespace sframe::lint
