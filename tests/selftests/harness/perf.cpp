// SPDX-License-Identifier: GPL-2.0-or-later
#include "harness/perf.hpp"

#include <gmock/gmock.h>

#include <sstream>

#include <fmt/core.h>

namespace selftest {
namespace {

constexpr std::size_t fewest_samples = 10;

// A frame is "ADDRESS NAME (FILE)", and an empty line ends a sample.
std::vector<PerfStack> parse(const std::string& script) {
    std::vector<PerfStack> stacks;
    std::istringstream lines(script);
    bool in_sample = false;
    for (std::string line; std::getline(lines, line);) {
        const std::size_t file = line.rfind(" (");
        if (file == std::string::npos) {
            in_sample = false;
            continue;
        }
        if (!std::exchange(in_sample, true)) {
            stacks.emplace_back();
        }
        const std::size_t name = line.find(' ', line.find_first_not_of(" \t")) + 1;
        stacks.back().push_back({line.substr(name, std::min(file, line.find('@')) - name),
                                 line.substr(file + 2, line.size() - file - 3)});
    }
    return stacks;
}

}  // namespace

std::vector<std::string> PerfRun::names(const std::string& innermost) const {
    std::vector<std::string> all;
    for (const PerfStack& stack : stacks) {
        std::string text;
        for (const PerfFrame& frame : stack) {
            text += frame.name + " ";
        }
        if (text.starts_with(innermost)) {
            all.push_back(text);
        }
    }
    return all;
}

void PerfTest::SetUp() {
    SframectlTest::SetUp();
    if (!IsSkipped() && !has_program("perf")) {
        GTEST_SKIP() << "perf is not installed";
    }
}

PerfRun PerfTest::record(const std::string& command, const std::string& event) {
    const TempDir directory;
    const std::string data = directory / "data";
    const Outcome recorded =
        shell(fmt::format("sframectl status --wait --json -o {} -- "
                          "perf record -q -N -g --user-callchains {} -o {} {}",
                          directory / "status", event, data, command));
    EXPECT_EQ(recorded.status, 0) << recorded.output;
    const Outcome script = run({"perf", "script", "--no-inline", "-F", "ip,sym,dso", "-i", data});
    EXPECT_EQ(script.status, 0) << script.output;
    return {parse(script.output), read_file(directory / "status")};
}

void PerfTest::expect_all(const std::vector<std::string>& stacks, const std::string& pattern) {
    ASSERT_GE(stacks.size(), fewest_samples);
    for (const std::string& stack : stacks) {
        ASSERT_THAT(stack, testing::ContainsRegex(pattern));
    }
}

std::string PerfTest::up_to_start(const std::string& inner_frames) {
    return "^" + inner_frames + " middle outer main ([^ ]+ ){1,2}_start $";
}

}  // namespace selftest
