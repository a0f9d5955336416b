// SPDX-License-Identifier: GPL-2.0-or-later
#include "ctl/status.hpp"
#include "ctl/account.hpp"
#include "jit/steppers/runtimes.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/process.hpp"

namespace sframe::ctl {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

const std::string promtool = "\"$(" SFRAME_ROOT "/scripts/get-program promtool)\"";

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
    status.module.blames[SFRAME_BLAME_NO_TABLE].cut = 1'000;
    add_file(status, "/bin/good", SFRAME_ERR_OK).source = SFRAME_SOURCE_FILE;
    add_file(status, "/lib/minor.so", SFRAME_ERR_NO_SEGMENT).blames[SFRAME_BLAME_NO_TABLE].cut =
        100;
    add_file(status, "/lib/major.so", SFRAME_ERR_NO_SEGMENT).blames[SFRAME_BLAME_NO_TABLE].cut =
        900;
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
    major.blames[SFRAME_BLAME_NO_TABLE].cut = 880;
    major.blames[SFRAME_BLAME_NO_RULE].cut = 20;
    EXPECT_THAT(status_text(status),
                ContainsRegex(
                    "880 +8.8% +/lib/major.so .sampled before.* 20 +0.2% +/lib/major.so .no rule"));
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
    std::strcpy(status.module.last_given_up[SFRAME_GIVEN_UP_GONE], "/bin/brief");
    for (int i = 0; i < 1377; i++) {
        add_file(status, "/bin/brief", SFRAME_ERR_NO_SEGMENT).supply_error = SFRAME_ERR_GONE;
    }
    const std::string text = status_text(status);
    EXPECT_LT(std::ranges::count(text, '\n'), 50);
    EXPECT_THAT(
        text,
        ContainsRegex(
            "1377 files: deleted[^\n]*the last was /bin/brief\n.*3 files: evicted.*and 1358 more"));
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

// No guest can be brought into these states at will. causes_test has the others.
TEST(Status, CauseFollowsTheRuntimeAndTheFilesState) {
    sframe_status module{};
    module.flags = SFRAME_STATUS_DAEMON;
    sframe_file_info file{};
    const auto cause = [&](sframe_blame blame) {
        const Cause found = cause_of(blame, file, module);
        return std::string(found.id) + ": " + std::string(found.text);
    };
    EXPECT_THAT(cause(SFRAME_BLAME_NO_TABLE), testing::StartsWith("file-unused"));
    file.flags = SFRAME_FILE_IN_USE;
    EXPECT_THAT(cause(SFRAME_BLAME_NO_TABLE), testing::StartsWith("no-unwind-data"));
    file.error = SFRAME_ERR_MACHINE;
    EXPECT_THAT(cause(SFRAME_BLAME_NO_TABLE), testing::StartsWith("foreign-file"));

    file.runtime = {RUNTIME_HOTSPOT, 0, 29, 0, {}};
    file.blames[SFRAME_BLAME_GENERATED] = {.guessed = 4, .cut = 96};
    EXPECT_THAT(cause(SFRAME_BLAME_GENERATED), ContainsRegex("^no-stepper.*PreserveFramePointer"));
    file.blames[SFRAME_BLAME_GENERATED] = {.guessed = 96, .cut = 4};
    EXPECT_THAT(cause(SFRAME_BLAME_GENERATED), Not(HasSubstr("PreserveFramePointer")));
    file.runtime.has_stepper = 1;
    EXPECT_THAT(cause(SFRAME_BLAME_GENERATED), testing::StartsWith("steppers-refused"));
    module.flags |= SFRAME_STATUS_STEPPERS;
    EXPECT_THAT(cause(SFRAME_BLAME_GENERATED), testing::StartsWith("unknown-to-stepper"));

    module.blames[SFRAME_BLAME_DEPTH].cut = 2;
    module.blames[SFRAME_BLAME_NOT_CODE].cut = 1;
    const std::vector<Blame> blames = account_for(module, {});
    ASSERT_EQ(blames.size(), 2);
    EXPECT_THAT(describe(blames[0]), ContainsRegex("refused while anything samples.*ustack"));
    EXPECT_EQ(blames[1].cause.id, "not-code");
}

TEST(Status, BadStepFromARuntimeIsNotPutDownToItsRules) {
    sframe_file_info file{};
    const auto text = [&] { return std::string(cause_of(SFRAME_BLAME_BAD_STEP, file, {}).text); };
    EXPECT_THAT(text(), HasSubstr("wrong rules"));
    file.runtime = {RUNTIME_PHP, 1, 0, 0, {}};
    EXPECT_THAT(text(), HasSubstr("while it compiles"));
    EXPECT_THAT(text(), Not(HasSubstr("wrong rules")));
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
    after.files[2].blames[SFRAME_BLAME_NO_TABLE].cut += 4;
    after.files[2].blames[SFRAME_BLAME_NO_RULE].cut = 6;
    after.files[2].source = SFRAME_SOURCE_SUPPLIED;
    add_file(after, "/lib/new.so", SFRAME_ERR_NO_SEGMENT).blames[SFRAME_BLAME_NO_TABLE].cut = 20;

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
    add_file(status, "/lib/major.so", SFRAME_ERR_NO_SEGMENT).blames[SFRAME_BLAME_NO_TABLE].cut = 5;
    add_file(status, "/\"\\\n\xff", SFRAME_ERR_NO_SEGMENT).blames[SFRAME_BLAME_GENERATED].guessed =
        1;
    const std::string metrics = status_prometheus(status);
    EXPECT_THAT(metrics, HasSubstr("\nsframe_stacks_total{verdict=\"cut\"} 1000\n"));
    EXPECT_THAT(metrics, HasSubstr(R"({cause="no-daemon",verdict="cut"} 1005)"));
    EXPECT_THAT(metrics, Not(HasSubstr("major")));
    const std::string with_paths = status_prometheus(status, true);
    EXPECT_THAT(with_paths, HasSubstr(R"({path="/lib/major.so",code="file",verdict="cut"} 905)"));

    const selftest::TempDir directory;
    for (const std::string& text : {metrics, with_paths, status_prometheus_without_module()}) {
        selftest::write_file(directory / "metrics", text);
        const selftest::Outcome checked =
            selftest::shell(promtool + " check metrics <" + directory / "metrics");
        EXPECT_EQ(checked.status, 0) << checked.output;
    }
}

TEST(Status, ManualsAlertRulesAreValidAndUseOurMetrics) {
    const std::string manual = selftest::read_file(SFRAME_ROOT "/Documentation/install.md");
    const std::string rest = manual.substr(manual.find("groups:"));
    const std::string rules = rest.substr(0, rest.find("```"));
    const selftest::TempDir directory;
    selftest::write_file(directory / "rules", rules);
    EXPECT_THAT(selftest::shell(promtool + " check rules " + directory / "rules").output,
                HasSubstr("SUCCESS: 3 rules"));
    std::istringstream names(
        selftest::shell("grep -o 'sframe_[a-z_]*' " + directory / "rules").output);
    for (std::string name; names >> name;) {
        EXPECT_THAT(status_prometheus(example()), HasSubstr("# TYPE " + name + ' '));
    }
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
    add_file(status, "\x1b[2J\n\xff" + std::string(SFRAME_PATH_BYTES, 'x'), 999)
        .blames[SFRAME_BLAME_NO_TABLE]
        .cut = 1;
    EXPECT_THAT(status_text(status), HasSubstr("\\x1b[2J\\x0a\\xffxxx"));
    EXPECT_THAT(status_text(status), Not(HasSubstr("\x1b")));
    const auto json = nlohmann::json::parse(status_json(status));
    EXPECT_EQ(json["files"][4]["error"]["id"], "unknown");
}

}  // namespace
}  // namespace sframe::ctl
