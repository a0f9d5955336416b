// SPDX-License-Identifier: GPL-2.0-or-later
// Go's pprof is the judge of the format.
#include "profile/pprof.hpp"

#include <gmock/gmock.h>

#include "support/process.hpp"

namespace sframe::profile {
namespace {

using namespace std::chrono_literals;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Pprof : public testing::Test {
protected:
    void SetUp() override {
        if (!selftest::has_program("go")) {
            GTEST_SKIP() << "go is not installed";
        }
    }

    static std::string read_back(const Profile& profile, std::chrono::nanoseconds period) {
        const selftest::TempDir directory;
        selftest::write_file(directory / "profile", pprof_report(profile, {{}, 2s, period}, "one"));
        const selftest::Outcome outcome =
            selftest::run({"go", "tool", "pprof", "-raw", directory / "profile"});
        EXPECT_EQ(outcome.status, 0) << outcome.output;
        return outcome.output;
    }
};

TEST_F(Pprof, HasMappingsInlinedFramesLinesAndLabels) {
    Profile profile;
    profile.images = {{0x7000, 0x8000, 0, "/lib/libc.so", "", false},
                      {0x1000, 0x2000, 0x400, "/bin/app", "abcdef", true}};
    profile.locations = {
        {{{"main", {"a.c", 3, "/src"}}, {"step", {"/src/b.h", 9}, true}}, 0x1234, 1},
        {{{"read"}}, 0x7010, 0}};
    profile.samples = {{42, "app", "worker", "guessed", {1, 0}, 5, 0}};
    const std::string text = read_back(profile, 2ms);
    // pprof numbers the locations and mappings anew.
    EXPECT_THAT(text, HasSubstr("samples/count cpu/nanoseconds"));
    EXPECT_THAT(text, ContainsRegex("5 +10000000: 1 2"));
    EXPECT_THAT(text, HasSubstr("host:[one] process:[app] thread:[worker] verdict:[guessed]"));
    EXPECT_THAT(text, HasSubstr("pid:[42]"));
    EXPECT_THAT(text, ContainsRegex("2: 0x1234 M=1 step /src/b.h:9[^\n]*\n +main /src/a.c:3"));
    EXPECT_THAT(text,
                HasSubstr("Mappings\n1: 0x1000/0x2000/0x400 /bin/app abcdef [FN][FL][LN][IN]"));
}

TEST_F(Pprof, LeavesMissingNamesToAReaderThatCanCheckTheFile) {
    Profile profile;
    profile.images = {{0x1000, 0x2000, 0, "/bin/app", "abcdef", true},
                      {0x7000, 0x8000, 0, "/lib/no-id.so", "", false}};
    profile.locations = {{{{.function = "app+0x200", .is_unnamed = true}}, 0x1234, 0},
                         {{{.function = "no-id.so+0x10", .is_unnamed = true}}, 0x7010, 1}};
    profile.samples = {{42, "app", "app", "exact", {0, 1}, 5, 0}};
    const std::string text = read_back(profile, 2ms);
    EXPECT_THAT(text, ContainsRegex("1: 0x1234 M=1 *\n +2: 0x7010 M=2 no-id.so"));
    EXPECT_THAT(text, ContainsRegex("/bin/app abcdef *\n[^\n]*no-id.so +.FN."));
}

TEST_F(Pprof, MergesAndFiltersTheFilesOfSeveralHosts) {
    const selftest::TempDir directory;
    const std::string id(64, 'c');
    for (const auto& [host, count] : {std::pair{"one", 5U}, {"two", 70U}}) {
        Profile profile;
        profile.locations = {{{{"main"}}}};
        profile.samples = {{1,
                            "app",
                            "app",
                            "exact",
                            {0},
                            count,
                            0,
                            "/kubepods.slice/cri-containerd-" + id + ".scope"},
                           {2, "app", "app", "exact", {0}, 100, 0, "/system.slice/app.service"}};
        selftest::write_file(directory / host, pprof_report(profile, {{}, 2s, 1ms}, host));
    }
    const auto samples = [&](const std::string& filter) {
        const std::string text =
            selftest::run({"go", "tool", "pprof", "-top", "-sample_index=samples",
                           "-tagfocus=" + filter, directory / "one", directory / "two"})
                .output;
        const std::string label = "accounting for ";
        return std::stoi(text.substr(text.find(label) + label.size()));
    };
    EXPECT_EQ(samples("host=two"), 170);
    EXPECT_EQ(samples("container=" + id), 75);
    EXPECT_EQ(samples("cgroup=app.service"), 200);
}

TEST_F(Pprof, BlockedTimeAndHostileNames) {
    const std::string name = "a\x1b[2J\n\xff";
    Profile profile;
    profile.images = {{0x1000, 0x2000, 0, name, name, true}};
    profile.locations = {{{{name, {name, 1}}}, 0x1000, 0}};
    profile.samples = {{1, name, name, "", {0}, 3, 777}};
    const std::string text = read_back(profile, 0ms);
    EXPECT_THAT(text, HasSubstr("waits/count offcpu/nanoseconds"));
    EXPECT_THAT(text, ContainsRegex("3 +777: 1"));
    EXPECT_THAT(text, HasSubstr(R"(M=1 a\x1b[2J\x0a\xff a\x1b[2J\x0a\xff:1)"));
    EXPECT_THAT(text, Not(HasSubstr("\x1b")));
}

}  // namespace
}  // namespace sframe::profile
