// SPDX-License-Identifier: GPL-2.0-or-later
#include <gmock/gmock.h>

#include "lint/run/run.hpp"
#include "lint/sample.hpp"

namespace sframe::lint {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

Report run(const std::string& config, const char* fixture) {
    return lint_paths({fixture_path(fixture)}, parse_config(config, "lint.toml"));
}

std::string error_of(const std::string& config) {
    try {
        run(config, "v2");
    } catch (const UsageError& error) {
        return error.what();
    }
    return "no error";
}

std::size_t waived(const std::string& waiver, const char* fixture) {
    return run("[[waiver]]\n" + waiver, fixture).totals().waived;
}

TEST(LintPolicy, FailOnSetsTheThreshold) {
    EXPECT_EQ(run("", "v2").exit_status(), exit_clean);
    EXPECT_EQ(run("fail-on = 'warning'", "v2").exit_status(), exit_findings);
    EXPECT_EQ(run("fail-on = 'warning'", "v3-clean").exit_status(), exit_clean);
    EXPECT_EQ(run("fail-on = 'note'", "v3-clean").exit_status(), exit_findings);
    EXPECT_EQ(run("fail-on = 'never'", "gold").exit_status(), exit_clean);
    EXPECT_EQ(run("fail-on = 'never'", "missing").exit_status(), exit_trouble);
}

TEST(LintPolicy, IgnoreWinsOverSelect) {
    const Report report = run("select = ['uncovered-*']\nignore = ['*-startup']", "v2");
    ASSERT_EQ(report.files.at(0).findings.size(), 1);
    EXPECT_EQ(report.files[0].findings[0].rule->id, "uncovered-function");
}

TEST(LintPolicy, AWaiverMustMatchInEveryField) {
    EXPECT_EQ(waived("rule = 'wrong-row'", "v1-idioms.so"), 9);
    EXPECT_EQ(waived("rule = 'wrong-row'\nsymbol = 'cfa_in_*'", "v1-idioms.so"), 2);
    EXPECT_EQ(waived("rule = 'wrong-row'\npath = 'bin/v1-*.so'", "v1-idioms.so"), 9);
    EXPECT_EQ(waived("rule = 'wrong-row'\npath = 'idioms.so'", "v1-idioms.so"), 0);
    EXPECT_EQ(waived("rule = 'no-sframe'\npath = 'objects.a'", "objects.a"), 1);
    EXPECT_EQ(waived("rule = 'no-sframe'\npath = 'objects.a(built-*)'", "objects.a"), 1);
    EXPECT_EQ(waived("rule = 'no-sframe'\npath = 'objects.a(data.o)'", "objects.a"), 0);
}

TEST(LintPolicy, ASymbolMatchesMangledOrNot) {
    for (const std::string symbol : {"_ZN6shapes5twiceEi", "shapes::twice(int)"}) {
        const std::string config =
            "max-frame-size = 0\n[[waiver]]\nrule = '*'\nsymbol = '" + symbol + "'";
        EXPECT_EQ(run(config, "v3-inline.o").totals().waived, 1) << symbol;
    }
}

TEST(LintPolicy, AnUnusedWaiverIsReported) {
    const std::string waiver = "\n[[waiver]]\nrule = 'wrong-row'";
    const Report used = run(waiver, "v3-idioms.so");
    EXPECT_THAT(used.config.findings, IsEmpty());
    EXPECT_EQ(used.exit_status(), exit_clean);

    const Report unused = run("fail-on = 'warning'" + waiver, "v3-clean");
    EXPECT_EQ(findings_of(unused.config, "unused-waiver").at(0).location->source.line, 2);
    EXPECT_EQ(unused.exit_status(), exit_findings);

    EXPECT_THAT(run("ignore = ['wrong-row']" + waiver, "v3-idioms.so").config.findings, IsEmpty());
}

TEST(LintPolicy, MistakesNameTheirLine) {
    EXPECT_THAT(error_of("\nignore = ['wrong-rows']"), HasSubstr("lint.toml:2: unknown rule"));
    EXPECT_THAT(error_of("min_coverage = 5"), HasSubstr("lint.toml:1: unknown key"));
    EXPECT_THAT(error_of("[[waiver]]\nrule = '*'\nfile = 'a'"), HasSubstr(":3: unknown key"));
    EXPECT_THAT(error_of("[[waiver]]\npath = 'a'"), HasSubstr(":1: a waiver needs a rule"));
    EXPECT_THAT(error_of("[waiver]\nrule = '*'"), HasSubstr("[[waiver]]"));
    EXPECT_THAT(error_of("ignore = 'wrong-row'"), HasSubstr("must be an array"));
    EXPECT_THAT(error_of("min-coverage = 101"), HasSubstr("from 0 to 100"));
    EXPECT_THAT(error_of("min-coverage = nan"), HasSubstr("from 0 to 100"));
    EXPECT_THAT(error_of("max-frame-size = -1"), HasSubstr("number of bytes"));
    EXPECT_THAT(error_of("fail-on = 'errors'"), HasSubstr("must be error,"));
    EXPECT_THAT(error_of("\n\nignore = ["), HasSubstr("lint.toml:3: not valid"));
    EXPECT_THAT(error_of("select = []"), HasSubstr("no rule to check"));
}

TEST(LintPolicy, AConfigFromWindowsReadsTheSame) {
    const Policy policy =
        parse_config("\xef\xbb\xbfmin-coverage = 95\r\n[[waiver]]\r\nrule = 'wrong-row'\r\n", "");
    EXPECT_EQ(policy.min_coverage, 95);
    EXPECT_EQ(policy.waivers.at(0).rule, "wrong-row");
    EXPECT_EQ(policy.waivers.at(0).line, 2);
}

}  // namespace
}  // namespace sframe::lint
