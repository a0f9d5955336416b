// SPDX-License-Identifier: GPL-2.0-or-later
// For tests that run `sframectl profile`.
#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <sstream>

#include <fmt/core.h>

#include "harness/daemon.hpp"

namespace selftest {

// Each piece of work gives hundreds of samples, unless an emulator is starved of CPU time.
inline constexpr double enough_samples = 30;
inline constexpr int exit_trouble = 2;

struct Report {
    int status;
    std::string messages;
    std::string text;

    // Of the folded stacks that have this in them.
    double samples(const std::string& part = "") const {
        double sum = 0;
        std::istringstream lines(text);
        for (std::string line; std::getline(lines, line);) {
            sum +=
                line.find(part) != std::string::npos ? std::stoi(line.substr(line.rfind(' '))) : 0;
        }
        return sum;
    }

    // The TOTAL column of the first line of a tree that has this in it.
    double percent(const std::string& part) const {
        const std::size_t line = text.rfind('\n', text.find(part));
        return std::stod(text.substr(text.find('s', line) + 1));
    }

    double complete_percent() const {
        return std::stod(messages.substr(messages.rfind("), ") + 2));
    }
};

// "split.cpp:12" and a newline, for the line that ends with this comment.
inline std::string source_of(const std::string& marker) {
    const std::string source = read_file(subject("profile/split.cpp"));
    const std::string before = source.substr(0, source.find("// " + marker + "\n"));
    return fmt::format("split.cpp:{}\n", std::ranges::count(before, '\n') + 1);
}

class Profile : public SframectlTest {
protected:
    // Runs among the subjects, with "$PROFILE" for the command and "$D" for an empty directory.
    std::vector<std::string> script(const std::string& text) const {
        return {"bash", "-ec",
                fmt::format("cd {}; D={}; PROFILE=\"sframectl profile -F 999 -o $D/report\"; {}",
                            subject("profile"), directory_.path(), text)};
    }

    Report report(const Outcome& outcome) const {
        const std::string path = directory_ / "report";
        return {outcome.status, outcome.output, exists(path) ? read_file(path) : ""};
    }

    Report folded(const std::string& arguments) const {
        return report(run(script("$PROFILE --format folded " + arguments)));
    }

    TempDir directory_;
};

inline void expect_refusal(const Outcome& outcome, int status, const std::string& advice) {
    EXPECT_EQ(outcome.status, status);
    EXPECT_THAT(outcome.output, testing::MatchesRegex("sframectl: [^\n]*" + advice + "[^\n]*\n"));
}

inline bool runs_program(const Child& child, const std::string& name) {
    return eventually(
        [&] { return read_file(fmt::format("/proc/{}/comm", child.pid())) == name + "\n"; });
}

}  // namespace selftest
