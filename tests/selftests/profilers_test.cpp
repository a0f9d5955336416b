// SPDX-License-Identifier: GPL-2.0-or-later
// Unmodified perf and bpftrace, on a program with .sframe and no frame pointers.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "harness/module.hpp"
#include "support/process.hpp"

namespace selftest {
namespace {

struct Tally {
    int in_inner = 0;
    int right = 0;
};

// For output with a frame on each line, and the function's name as a word of its own.
Tally tally(const Outcome& outcome) {
    EXPECT_EQ(outcome.status, 0) << outcome.output;
    std::vector<std::string> names;
    std::istringstream words(outcome.output);
    for (std::string word; words >> word;) {
        if (word.find_first_not_of("0123456789abcdef") != std::string::npos) {
            names.push_back(word.substr(0, word.find('+')));
        }
    }
    const std::vector<std::string> chain{"inner", "middle", "outer", "main"};
    Tally result;
    for (std::size_t i = 0; i < names.size(); i++) {
        result.in_inner += names[i] == chain[0];
        result.right += i + chain.size() <= names.size() &&
                        std::equal(chain.begin(), chain.end(), names.begin() + i);
    }
    return result;
}

class Profilers : public ModuleTest {
protected:
    static void expect_right_only_with_module(const std::string& script) {
        const Tally with = tally(shell(script));
        EXPECT_GE(with.in_inner, 10);
        EXPECT_EQ(with.right, with.in_inner);
        unload_module();
        const Tally without = tally(shell(script));
        EXPECT_GE(without.in_inner, 10);
        EXPECT_EQ(without.right, 0);
    }

    TempDir directory;
    const std::string record =
        "perf record -q -N -g -e cpu-clock:u -F 499 -o " + directory / "data " + subject("spin");
};

TEST_F(Profilers, PerfRecordAndScript) {
    if (!has_program("perf")) {
        GTEST_SKIP() << "perf is not installed";
    }
    expect_right_only_with_module(record + "; perf script -F ip,sym -i " + directory / "data");
}

// On arm64 perf inserts a leaf's caller itself, at a place that depends on the order.
TEST_F(Profilers, PerfReportHasEachFrameOnceInBothOrders) {
    if (!has_program("perf")) {
        GTEST_SKIP() << "perf is not installed";
    }
#ifdef __aarch64__
    const auto variants = {"", "-fp", "-signed"};
#else
    const auto variants = {""};
#endif
    for (const char* variant : variants) {
        ASSERT_EQ(shell(record + variant).status, 0);
        for (const auto& [order, chain] : {std::pair{"callee", " inner;middle;outer;main(;|$)"},
                                           std::pair{"caller", "[ ;]main;outer;middle;inner$"}}) {
            const Outcome stacks =
                shell("perf report --stdio --no-children -s sym -g folded,0," + std::string(order) +
                      ",count -i " + directory / "data | grep '^[0-9].*inner'");
            ASSERT_EQ(stacks.status, 0) << stacks.output;
            std::istringstream lines(stacks.output);
            for (std::string line; std::getline(lines, line);) {
                EXPECT_THAT(line, testing::ContainsRegex(chain)) << variant;
            }
        }
    }
}

TEST_F(Profilers, BpftraceUstack) {
    if (!has_program("bpftrace")) {
        GTEST_SKIP() << "bpftrace is not installed";
    }
    // It looks names up as it prints, so the program must still be running.
    const Child program({subject("spin"), "1000000"});
    expect_right_only_with_module(
        "bpftrace -e 'profile:hz:49 /pid == " + std::to_string(program.pid()) +
        "/ { print(ustack); if (@n++ > 40) { exit(); } }'");
}

TEST_F(Profilers, StatusCountsWhatPerfSampled) {
    if (!has_program("perf")) {
        GTEST_SKIP() << "perf is not installed";
    }
    reload_module();
    ASSERT_EQ(shell(record).status, 0);
    const int samples =
        std::stoi(shell("perf script -G -F tid -i " + directory / "data | wc -l").output);

    const auto status = nlohmann::json::parse(run({"sframectl", "status", "--json"}).output);
    EXPECT_EQ(status["samples"].get<int>() + status["stock_samples"].get<int>(), samples);
    EXPECT_GT(status["table_frames"], 3 * samples / 2);
    // libc has no table, so it is what ends the stacks.
    EXPECT_GT(status["ends"]["no-rule"], samples / 2);
    EXPECT_THAT(run({"sframectl", "status"}).output,
                testing::ContainsRegex("BECAUSE OF\n[^\n]*libc.so"));
}

}  // namespace
}  // namespace selftest
