// SPDX-License-Identifier: GPL-2.0-or-later
#include "ctl/status.hpp"
#include "jit/steppers/runtimes.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/process.hpp"

namespace sframe::ctl {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

sframe_file_info& add_file(Status& status, std::string_view path, std::uint32_t error) {
    sframe_file_info& file = status.files.emplace_back();
    path.copy(file.path, sizeof(file.path));
    file.id = status.files.size();
    file.error = error;
    return file;
}

Status example() {
    Status status;
    status.module.samples = 10'000;
    status.module.ends[SFRAME_END_OUTERMOST] = 9'000;
    status.module.exact_samples = 9'000;
    status.module.ends[SFRAME_END_NO_RULE] = 1'000;
    add_file(status, "/bin/good", SFRAME_ERR_OK).source = SFRAME_SOURCE_FILE;
    add_file(status, "/lib/minor.so", SFRAME_ERR_NO_SEGMENT).incomplete = 100;
    add_file(status, "/lib/major.so", SFRAME_ERR_NO_SEGMENT).incomplete = 900;
    add_file(status, "/bin/broken", SFRAME_ERR_VERSION).error_offset = 2;
    return status;
}

TEST(Status, TextRanksTheFilesThatCutStacksAndSaysWhatToDo) {
    const std::string text = status_text(example());
    EXPECT_THAT(text, testing::StartsWith("Stacks    90.0% exact, 0.0% guessed, 10.0% cut\n"));
    EXPECT_THAT(text, ContainsRegex("9.0% +/lib/major.so .*sframectl serve.*1.0% +/lib/minor.so"));
    EXPECT_THAT(text, Not(HasSubstr("/bin/good")));
}

TEST(Status, TableIsNotBlamedForStacksFromBeforeIt) {
    Status status = example();
    sframe_file_info& major = status.files[2];
    major.source = SFRAME_SOURCE_SUPPLIED;
    major.incomplete = 20;
    EXPECT_THAT(status_text(status), ContainsRegex("100 +1.0% +/lib/minor.so.* 20 +0.2% +/lib/major"
                                                   ".* 880 +8.8% +files that have been given"));
    const auto json = nlohmann::json::parse(status_json(status))["files"][2];
    EXPECT_EQ(json["incomplete_stacks"], 20);
    EXPECT_EQ(json["table"]["incomplete_stacks"], 20);
}

TEST(Status, OnlyAFileWithATableCanBeRefused) {
    EXPECT_THAT(status_text(example()),
                testing::EndsWith("Refused:\n  /bin/broken: unknown format version at offset 0x2 "
                                  "[header-version]\n"));
}

TEST(Status, ThousandsOfFailuresTakeAFewLines) {
    Status status = example();
    status.module.given_up[SFRAME_GIVEN_UP_GONE] = 1377;
    status.module.given_up[SFRAME_GIVEN_UP_EVICTED] = 3;
    for (int i = 0; i < 1377; i++) {
        add_file(status, "/bin/brief", SFRAME_ERR_NO_SEGMENT).supply_error = SFRAME_ERR_GONE;
    }
    const std::string text = status_text(status);
    EXPECT_LT(std::ranges::count(text, '\n'), 50);
    EXPECT_THAT(text, ContainsRegex("1377 files: deleted.*3 files: evicted.*and 1358 more"));
    const auto json = nlohmann::json::parse(status_json(status));
    EXPECT_EQ(json["given_up"], 1380);
    EXPECT_EQ(json["given_up_causes"]["evicted"], 3);
}

TEST(Status, NearlyAllIsNotShownAsAll) {
    Status status = example();
    status.module.ends[SFRAME_END_OUTERMOST] = status.module.exact_samples = 9'999;
    EXPECT_THAT(status_text(status), HasSubstr("99.9% exact"));
    EXPECT_THAT(status_text({}), Not(HasSubstr("exact")));
}

TEST(Status, JitIsBlamedOnItsProgramWithTheRuntimesFlag) {
    Status status = example();
    status.module.exact_samples = 8'000;
    add_file(status, "/opt/jdk/bin/java", SFRAME_ERR_NO_SEGMENT).jit_guessed = 700;
    add_file(status, "/usr/bin/ruby3.3", SFRAME_ERR_NO_SEGMENT).jit_guessed = 200;
    add_file(status, "/usr/bin/javanese", SFRAME_ERR_NO_SEGMENT).jit_guessed = 100;
    EXPECT_THAT(status_text(status),
                ContainsRegex("700 +0 +7.0% +JIT code of /opt/jdk/bin/java [^\n]*has a stepper"
                              ".*ruby3.3 [^\n]*--yjit-perf.*javanese .have its JIT keep frame"));
    const auto json = nlohmann::json::parse(status_json(status));
    EXPECT_EQ(json["stacks"],
              nlohmann::json({{"exact", 8'000}, {"guessed", 1'000}, {"cut", 1'000}}));
    EXPECT_EQ(json["files"][4]["jit"]["guessed_stacks"], 700);
}

TEST(Status, NamesARuntimeThatHasNoStepper) {
    Status status = example();
    add_file(status, "/opt/new/libjvm.so", SFRAME_ERR_NO_SEGMENT).runtime = {
        RUNTIME_HOTSPOT, 0, 29, 0, {}};
    add_file(status, "/opt/old/libjvm.so", SFRAME_ERR_NO_SEGMENT).runtime = {
        RUNTIME_HOTSPOT, 1, 21, 0, {}};
    const std::string text = status_text(status);
    EXPECT_THAT(text,
                ContainsRegex("Steppers +none for this build of HotSpot 29: /opt/new/libjvm.so"));
    EXPECT_EQ(text.find("HotSpot 21"), std::string::npos);
    EXPECT_EQ(nlohmann::json::parse(status_json(status))["files"].back()["runtime"]["name"],
              "HotSpot 21");
}

TEST(Status, IntervalHasOnlyWhatWasGained) {
    const Status before = example();
    Status after = example();
    after.module.samples += 30;
    after.module.ends[SFRAME_END_NO_RULE] += 30;
    after.module.tables = 7;
    // It cut 4 more, got a table, and then cut 6.
    after.files[2].incomplete = 6;
    after.files[2].source = SFRAME_SOURCE_SUPPLIED;
    add_file(after, "/lib/new.so", SFRAME_ERR_NO_SEGMENT).incomplete = 20;

    const auto json = nlohmann::json::parse(status_json(since(before, after, 2)));
    EXPECT_EQ(json["seconds"], 2);
    EXPECT_EQ(json["stacks"], nlohmann::json({{"exact", 0}, {"guessed", 0}, {"cut", 30}}));
    EXPECT_EQ(json["tables"], 7);
    EXPECT_EQ(json["files"][1]["incomplete_stacks"], 0);
    EXPECT_EQ(json["files"][2]["incomplete_stacks"], 6);
    EXPECT_EQ(json["files"][2]["table"]["incomplete_stacks"], 6);
    EXPECT_EQ(json["files"][4]["incomplete_stacks"], 20);
}

TEST(Status, PromtoolAcceptsTheMetrics) {
    Status status = example();
    add_file(status, "/lib/major.so", SFRAME_ERR_NO_SEGMENT).incomplete = 5;
    add_file(status, "/\"\\\n\xff", SFRAME_ERR_NO_SEGMENT).jit_guessed = 1;
    const std::string metrics = status_prometheus(status);
    EXPECT_THAT(metrics, HasSubstr("\nsframe_stacks_total{verdict=\"cut\"} 1000\n"));
    EXPECT_THAT(metrics, HasSubstr(R"({path="/lib/major.so",code="file",verdict="cut"} 905)"));

    const selftest::TempDir directory;
    selftest::write_file(directory / "metrics", metrics);
    const selftest::Outcome checked =
        selftest::shell("\"$(" SFRAME_ROOT "/scripts/get-program promtool)\" check metrics <" +
                        directory / "metrics");
    EXPECT_EQ(checked.status, 0) << checked.output;
}

TEST(Status, Json) {
    const auto json = nlohmann::json::parse(status_json(example()));
    EXPECT_EQ(json["schema"], 1);
    EXPECT_EQ(json["complete_samples"], 9'000);
    EXPECT_EQ(json["ends"]["no-rule"], 1'000);
    EXPECT_EQ(json["files"][0]["table"]["source"], "file");
    EXPECT_TRUE(json["files"][0]["error"].is_null());
    EXPECT_TRUE(json["files"][2]["table"].is_null());
    EXPECT_EQ(json["files"][2]["incomplete_stacks"], 900);
    EXPECT_EQ(json["files"][3]["error"]["id"], "header-version");
    EXPECT_EQ(json["files"][3]["error"]["offset"], 2);
}

TEST(Status, HostilePathsAndUnknownCodesStayText) {
    Status status = example();
    add_file(status, "\x1b[2J\n\xff" + std::string(SFRAME_PATH_BYTES, 'x'), 999).incomplete = 1;
    EXPECT_THAT(status_text(status), HasSubstr("\\x1b[2J\\x0a\\xffxxx"));
    EXPECT_THAT(status_text(status), Not(HasSubstr("\x1b")));
    const auto json = nlohmann::json::parse(status_json(status));
    EXPECT_EQ(json["files"][4]["error"]["id"], "unknown");
}

}  // namespace
}  // namespace sframe::ctl
