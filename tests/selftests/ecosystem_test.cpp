// SPDX-License-Identifier: GPL-2.0-or-later
// The profiler and the module beside other projects' compilers, servers and viewers.
#include "profile_fixture.hpp"

namespace selftest {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Ecosystem : public Profile {
protected:
    // The first of these that is neither a program nor a file, or nothing.
    static std::string missing(const std::vector<std::string>& needs) {
        const auto absent = std::ranges::find_if(
            needs, [](const std::string& name) { return !exists(name) && !has_program(name); });
        return absent == needs.end() ? "" : *absent + " is not here";
    }
};

TEST_F(Ecosystem, PprofGivesTheKnownSplitWithFilesAndLines) {
    if (const std::string reason = missing({runtime("pprof")}); !reason.empty()) {
        GTEST_SKIP() << reason;
    }
    const Outcome outcome = run(script("$PROFILE --format pprof -- ./split; " + runtime("pprof") +
                                       " -top -cum -lines $D/report"));
    SCOPED_TRACE(outcome.output);
    ASSERT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.output, HasSubstr("File: split\nBuild ID: "));
    for (const auto& [function, share] : {std::pair{"heavy", 75}, std::pair{"light", 25}}) {
        const std::size_t name = outcome.output.find(fmt::format("%  {} /", function));
        ASSERT_NE(name, std::string::npos);
        const std::string row = outcome.output.substr(outcome.output.rfind(' ', name));
        EXPECT_NEAR(std::stod(row), share, 5);
        EXPECT_THAT(row.substr(0, row.find('\n') + 1),
                    testing::EndsWith("/" + source_of(function)));
        fmt::print("# {} {}%\n", function, std::stod(row));
    }
}

TEST_F(Ecosystem, PprofNamesAStrippedProgramFromTheWholeFile) {
    if (const std::string reason = missing({runtime("pprof")}); !reason.empty()) {
        GTEST_SKIP() << reason;
    }
    const Outcome outcome = run(script("$PROFILE --format pprof -- ./split-stripped 100; " +
                                       runtime("pprof") + " -top ./split $D/report"));
    EXPECT_THAT(outcome.output, ContainsRegex("% +[^ ]*work"));
}

TEST_F(Ecosystem, RustHasReadableNamesInBothManglings) {
    for (const std::string& program : {runtime("spin-rust"), runtime("spin-rust-v0")}) {
        if (const std::string reason = missing({program}); !reason.empty()) {
            GTEST_SKIP() << reason;
        }
        const Report stacks = folded("-- " + program);
        SCOPED_TRACE(stacks.text);
        EXPECT_GT(stacks.samples(";spin::main;spin::outer;spin::inner "), enough_samples);
        EXPECT_THAT(stacks.text, Not(ContainsRegex(R"(;_R|;_ZN|\$LT\$|::h[0-9a-f]{16})")));
    }
}

TEST_F(Ecosystem, StrippedGoHasNames) {
    for (const std::string& program :
         {runtime("go-debian-stripped"), runtime("go-current-stripped")}) {
        if (const std::string reason = missing({program}); !reason.empty()) {
            GTEST_SKIP() << reason;
        }
        const Report stacks = folded("-- " + program + " leaf");
        EXPECT_GT(stacks.samples(";main.main;main.outer;main.copyMemory;runtime.memmove"),
                  enough_samples)
            << stacks.text;
    }
}

TEST_F(Ecosystem, DebuginfodNamesAStrippedProgram) {
    if (const std::string reason = missing({"debuginfod", "debuginfod-find"}); !reason.empty()) {
        GTEST_SKIP() << reason;
    }
    ASSERT_EQ(run(script("ip link set lo up; mkdir $D/store; cp split $D/store")).status, 0);
    const Child server(script("exec debuginfod -d :memory: -p 8002 -F $D/store >$D/log 2>&1"));
    const std::string client =
        "export DEBUGINFOD_URLS=http://127.0.0.1:8002 DEBUGINFOD_CACHE_PATH=";
    ASSERT_TRUE(eventually([&] {
        return run(script(client + "$(mktemp -dp $D); debuginfod-find debuginfo ./split")).status ==
               0;
    })) << read_file(directory_ / "log");

    const std::string profile = "$PROFILE -- ./split-stripped 100";
    EXPECT_THAT(report(run(script("unset DEBUGINFOD_URLS; " + profile))).text,
                Not(HasSubstr("heavy")));
    const Report tree = report(run(script(client + "$D/cache; " + profile)));
    EXPECT_THAT(tree.text, HasSubstr("heavy " + source_of("heavy"))) << tree.messages;
}

// The next two are recipes of the manual.
TEST_F(Ecosystem, OffcputimeShowsWholeStacks) {
    if (const std::string reason = missing({"offcputime"}); !reason.empty()) {
        GTEST_SKIP() << reason;
    }
    const Daemon daemon;
    const Child target(script("exec ./naps 1000000"));
    ASSERT_TRUE(runs_program(target, "naps"));
    settle_module();
    const Outcome outcome = run(script(R"sh(offcputime -p "$(pidof naps)" 5)sh"));
    EXPECT_THAT(outcome.output,
                ContainsRegex("do_nanosleep\n[^-]* long_nap\n +main\n[^-]* _start\n"));
}

TEST_F(Ecosystem, PerfScriptFeedsFlameGraph) {
    const std::string collapse = "/usr/lib/perf-core/scripts/python/stackcollapse.py";
    const std::string draw = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl";
    if (const std::string reason = missing({"perf", "perl", collapse, draw}); !reason.empty()) {
        GTEST_SKIP() << reason;
    }
    ASSERT_EQ(run({"sframectl", "add", subject("profile/split")}).status, 0);
    const Report graph =
        report(run(script(fmt::format("perf record -g -o $D/perf.data -- ./split 100;"
                                      "perf script -i $D/perf.data -s {} | perl {} >$D/report",
                                      collapse, draw))));
    SCOPED_TRACE(graph.messages);
    for (const std::string function : {"_start", "main", "heavy", "light", "work"}) {
        EXPECT_THAT(graph.text, HasSubstr("<title>" + function + " ("));
    }
}

}  // namespace
}  // namespace selftest
