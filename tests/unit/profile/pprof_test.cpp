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
        selftest::write_file(directory / "profile", pprof_report(profile, {{}, 2s, period}));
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
    EXPECT_THAT(text, HasSubstr("process:[app] thread:[worker] verdict:[guessed]"));
    EXPECT_THAT(text, HasSubstr("pid:[42]"));
    EXPECT_THAT(text, ContainsRegex("2: 0x1234 M=1 step /src/b.h:9[^\n]*\n +main /src/a.c:3"));
    EXPECT_THAT(text,
                HasSubstr("Mappings\n1: 0x1000/0x2000/0x400 /bin/app abcdef [FN][FL][LN][IN]"));
}

TEST_F(Pprof, BlockedTimeAndHostileNames) {
    const std::string name = "a\x1b[2J\n\xff";
    Profile profile;
    profile.images = {{0x1000, 0x2000, 0, name, name, true}};
    profile.locations = {{{{name, {name, 1}}}, 0x1000, 0}};
    profile.samples = {{1, name, name, "", {0}, 3, 777}};
    const std::string text = read_back(profile, 0ms);
    EXPECT_THAT(text, HasSubstr("waits/count off_cpu/nanoseconds"));
    EXPECT_THAT(text, ContainsRegex("3 +777: 1"));
    EXPECT_THAT(text, HasSubstr(R"(M=1 a\x1b[2J\x0a\xff a\x1b[2J\x0a\xff:1)"));
    EXPECT_THAT(text, Not(HasSubstr("\x1b")));
}

}  // namespace
}  // namespace sframe::profile
