// SPDX-License-Identifier: GPL-2.0-or-later
// Stacks as a user gets them: plain `perf record -g`, and then `perf script`.
#pragma once

#include "harness/daemon.hpp"

namespace selftest {

struct PerfFrame {
    std::string name;
    std::string file;

    // perf knows of every executable mapping, and of no other.
    bool is_junk() const { return file == "[unknown]"; }
    bool is_jit() const { return file.starts_with("/tmp/perf-"); }
};

using PerfStack = std::vector<PerfFrame>;  // innermost first

struct PerfRun {
    std::vector<PerfStack> stacks;
    std::string status_json;  // for that run alone

    // Each as its functions' names with a space after each, if it begins with `innermost`.
    std::vector<std::string> names(const std::string& innermost = "") const;
};

inline constexpr const char* perf_timer = "-e cpu-clock:u -F 1499";

class PerfTest : public SframectlTest {
protected:
    void SetUp() override;

    // Both are words for a shell.
    static PerfRun record(const std::string& command, const std::string& event = perf_timer);
    // There must be some, and each must contain the regular expression.
    static void expect_all(const std::vector<std::string>& stacks, const std::string& pattern);
    static std::string up_to_start(const std::string& inner_frames);
};

}  // namespace selftest
