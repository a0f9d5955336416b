// SPDX-License-Identifier: GPL-2.0-or-later
// The recipes for languages in Documentation/getting-started.md, and what it says to expect.
#include <gmock/gmock.h>

#include <algorithm>
#include <regex>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "harness/perf.hpp"

namespace selftest {
namespace {

using nlohmann::json;
using testing::ContainsRegex;

constexpr double nearly_all = 99;

double percent(const PerfRun& run, const std::string& verdict) {
    const json status = json::parse(run.status_json);
    EXPECT_GE(status["samples"], 50);
    EXPECT_EQ(status["samples"], status["stacks"]["exact"].get<int>() +
                                     status["stacks"]["guessed"].get<int>() +
                                     status["stacks"]["cut"].get<int>());
    return 100 * status["stacks"][verdict].get<double>() / status["samples"].get<double>();
}

void expect_exact(const PerfRun& run, const std::string& what) {
    fmt::print("# {}: {:.2f}% of {} stacks exact\n", what, percent(run, "exact"),
               run.stacks.size());
    EXPECT_GE(percent(run, "exact"), nearly_all) << what << ": " << run.status_json;
}

void expect_no_junk(const PerfRun& run) {
    for (const PerfStack& stack : run.stacks) {
        ASSERT_TRUE(std::ranges::none_of(stack, &PerfFrame::is_junk)) << stack.front().name;
    }
}

class Languages : public PerfTest {
protected:
    static void SetUpTestSuite() {
        if (std::getenv("SFRAME_MODULE") != nullptr && has_program("sframectl")) {
            reload_module();
            daemon_.emplace();
        }
    }
    static void TearDownTestSuite() { daemon_.reset(); }

    // The first run has the daemon make the tables.
    static PerfRun record_warm(const std::string& warm_up, const std::string& command) {
        const Outcome outcome = shell(warm_up);
        EXPECT_EQ(outcome.status, 0) << outcome.output;
        const PerfRun run = record(command);
        expect_no_junk(run);
        return run;
    }

    // A JIT with no stepper has no rules, so no stack with one may pass for exact.
    static void expect_honest(const PerfRun& run, const std::string& advice) {
        const auto without_jit = std::ranges::count_if(run.stacks, [](const PerfStack& stack) {
            return std::ranges::none_of(stack, &PerfFrame::is_jit);
        });
        fmt::print("# {:.1f}% exact, {:.1f}% guessed, {:.1f}% cut\n", percent(run, "exact"),
                   percent(run, "guessed"), percent(run, "cut"));
        EXPECT_GE(run.stacks.size() - without_jit, 20);
        EXPECT_LE(json::parse(run.status_json)["stacks"]["exact"], without_jit);
        EXPECT_THAT(shell("sframectl status").output,
                    ContainsRegex("generated code in [^\n]*" + advice));
    }

    static void expect_jit_exact(const std::string& warm_up, const std::string& command) {
        const PerfRun run = record_warm(warm_up, command);
        expect_exact(run, warm_up);
        // PHP keeps its code in shared memory.
        const auto is_generated = [](const PerfFrame& frame) {
            return frame.is_jit() || frame.file.starts_with("/dev/zero");
        };
        EXPECT_GE(std::ranges::count_if(run.stacks,
                                        [&](const PerfStack& stack) {
                                            return std::ranges::any_of(stack, is_generated);
                                        }),
                  20);
    }

    static std::string for_a_while(const std::string& command) {
        return fmt::format(
            "sh -c 'cd /tmp; rm -f started; {} & until [ -e started ]; do sleep 1; done; sleep 12; "
            "kill $!'",
            command);
    }

    inline static std::optional<Daemon> daemon_;
};

#define REQUIRE(condition, what)                       \
    if (!(condition)) {                                \
        GTEST_SKIP() << (what) << " is not installed"; \
    }

TEST_F(Languages, Rust) {
    const std::string program = runtime("spin-rust");
    REQUIRE(exists(program), "rustc");
    const PerfRun run = record_warm("sframectl add " + program, program);
    expect_exact(run, "Rust");
    expect_all(run.names("spin::inner"), "^spin::inner spin::outer spin::main .* _start $");
}

TEST_F(Languages, PythonWithPerfTrampolines) {
    const std::string python = runtime("python/bin/python3.12") + " -S";
    REQUIRE(exists(runtime("python")), "micromamba");
    const PerfRun run = record_warm(python + " -c pass", python + " -X perf " + runtime("spin.py"));
    expect_exact(run, "Python");
    std::vector<std::string> stacks = run.names();
    std::erase_if(stacks, [](const auto& stack) { return stack.find("py::inner:") == stack.npos; });
    EXPECT_GE(stacks.size(), run.stacks.size() / 3);
    expect_all(stacks, "py::inner:.* py::outer:.* py::<module>:.* Py_BytesMain .* _start $");
}

TEST_F(Languages, NodesFirstRun) {
    REQUIRE(has_program("node"), "node");
    // The daemon has never seen node. In an emulator on a busy host, its table takes a minute.
    set_parameter("max_wait_ms", 600'000);
    const PerfRun run = record("node --perf-basic-prof --no-turbo-inlining " + runtime("spin.js"));
    EXPECT_GE(json::parse(run.status_json)["waits"], 1);
    expect_no_junk(run);
    expect_exact(run, "node");
    std::vector<std::string> stacks = run.names();
    std::erase_if(stacks, [](const auto& stack) {
        return !std::regex_search(stack, std::regex("^[A-Za-z]+:.inner "));
    });
    expect_all(stacks, " _start $");
    EXPECT_TRUE(std::ranges::any_of(stacks, [](const auto& stack) {
        return std::regex_search(stack, std::regex("([A-Za-z]+:.descend [^ ]+ ){21}"));
    }));
}

TEST_F(Languages, LuaJit) {
    REQUIRE(has_program("luajit"), "luajit");
    expect_jit_exact("luajit -v", "luajit " + runtime("spin.lua"));
}

TEST_F(Languages, PhpsJit) {
    REQUIRE(has_program("php"), "php");
    const std::string php =
        "php -n -dzend_extension=opcache -dopcache.enable_cli=1 -dopcache.jit_buffer_size=16M "
        "-dopcache.file_update_protection=0 ";
    // Stacks are cut while it compiles. With a fixed amount of work, the host's load cannot raise
    // that share.
    expect_jit_exact(php + "-v",
                     fmt::format("sh -c 'cd /tmp; {}{} 1500000'", php, runtime("mix.php")));
}

TEST_F(Languages, RegularExpressionJitIsNotTakenForPhps) {
    REQUIRE(has_program("php"), "php");
    record(
        R"sh(php -n -dzend_extension=opcache -dopcache.enable_cli=1 -dopcache.jit_buffer_size=16M -r )sh"
        R"sh('$t = str_repeat("a", 600) . "!b"; for ($i = 0; $i < 50; $i++) preg_match("/(a+)\\1b/", $t);')sh");
    EXPECT_THAT(shell("sframectl status").output,
                ContainsRegex("generated code in a process of PHP[^\n]*PCRE2"));
}

TEST_F(Languages, RubysYjit) {
    REQUIRE(has_program("ruby"), "ruby");
    const std::string ruby = "ruby --disable-gems --yjit --yjit-exec-mem-size=8 ";
    expect_jit_exact(ruby + "-e 0", for_a_while(ruby + runtime("mix.rb")));
}

TEST_F(Languages, RegularExpressionJitIsBlamedAndItsCureWorks) {
    REQUIRE(shell("echo a | grep -P a").status == 0, "GNU grep");
    const TempDir directory;
    const std::string text = directory / "text";
    write_file(text, std::string(600, 'a') + "!b\naab\n");
    const std::string pattern = R"((a+)\1b' )";
    const std::string files = fmt::format("$(yes {} | head -n 20)", text);
    expect_honest(record_warm("grep -V", "grep -cP '" + pattern + files), "grep .*NO_JIT");
    expect_exact(record("grep -cP '(*NO_JIT)" + pattern + files), "grep without its JIT");
}

TEST_F(Languages, CodecGivesCodeAddressesOnly) {
    REQUIRE(has_program("djpeg") && exists(runtime("noise.jpg")), "djpeg");
    const std::string decode = "djpeg -outfile /dev/null " + runtime("noise.jpg");
    expect_exact(
        record_warm(decode, fmt::format("sh -c 'for i in 1 2 3 4 5 6; do {}; done'", decode)),
        "djpeg");
}

TEST_F(Languages, ProfileMarksGuessesAndBlamesTheProgram) {
    const Outcome outcome =
        shell("sframectl profile --format folded -- " + subject("gaps/cases") + " trampolines");
    EXPECT_THAT(outcome.output,
                ContainsRegex("^sframectl: stacks: [0-9.]+% exact, [1-9][0-9.]+% guessed, "));
    EXPECT_THAT(outcome.output,
                ContainsRegex("cut by generated code in [^\n]*/cases .*frame pointers"));
    EXPECT_THAT(outcome.output, ContainsRegex("\ncases;_start;[^\n]*;.guessed.;[^\n]*inner"));
}

class Go : public Languages, public testing::WithParamInterface<std::string> {
protected:
    void SetUp() override {
        Languages::SetUp();
        if (!IsSkipped() && !exists(runtime("go-" + GetParam()))) {
            GTEST_SKIP() << "that release of Go is not installed";
        }
    }

    static PerfRun record_work(const std::string& variant, const std::string& work) {
        const std::string name = "go-" + GetParam() + variant;
        const PerfRun run =
            record_warm("sframectl add " + runtime(name), runtime(name) + " " + work);
        expect_exact(run, name + " " + work);
        return run;
    }

    // Wrappers between the two calling conventions come and go with the release.
    static std::vector<std::string> names(const PerfRun& run, const std::string& part) {
        std::vector<std::string> stacks;
        for (const std::string& stack : run.names()) {
            if (stack.find(part) != std::string::npos) {
                stacks.push_back(std::regex_replace(stack, std::regex("\\.abi0"), ""));
            }
        }
        return stacks;
    }

    const std::string up_to_root = " main.outer main.main runtime.main runtime.goexit $";
};

TEST_P(Go, FramelessLeafHasItsCaller) {
    const PerfRun run = record_work("", "leaf");
    EXPECT_GE(run.names("runtime.memmove main.copyMemory ").size(), run.stacks.size() / 2);
    expect_all(names(run, "runtime.memmove main."), "memmove main.copyMemory" + up_to_root);
}

TEST_P(Go, ThroughTheVdso) {
    expect_all(names(record_work("", "clock"), "main.readClock"), "main.readClock" + up_to_root);
}

TEST_P(Go, FromTheSystemStackBackToTheGoroutine) {
    expect_all(names(record_work("", "collect"), " runtime.systemstack"),
               " runtime.systemstack .* runtime.(goexit|mstart|mcall|morestack|rt0_go) $");
}

TEST_P(Go, ThroughSignals) {
    expect_all(names(record_work("", "signals"), "main.sum"), "main.sum [^ ]+" + up_to_root);
}

TEST_P(Go, FromC) {
    expect_all(names(record_work("-cgo", "c"), "c_inner"),
               "c_inner c_outer (_cgo_[^ ]+ )?runtime.asmcgocall runtime.cgocall "
               "main._Cfunc_c_outer [^ ]+" +
                   up_to_root);
}

TEST_P(Go, FromACallbackThatMovedTheStack) {
    const PerfRun run = record_work("-cgo", "callback");
    const std::string from_c =
        "c_outer (_cgo_[^ ]+ )?runtime.asmcgocall runtime.cgocall "
        "main._Cfunc_c_outer main.callC [^ ]+ runtime.goexit $";
    expect_all(names(run, "c_inner"), "c_inner " + from_c);
    expect_all(names(run, "main.sum main.callback"),
               " runtime.cgocallback crosscall2 callback " + from_c);
}

TEST_P(Go, StrippedAndPositionIndependent) {
    record_work("-stripped", "callback");
}

INSTANTIATE_TEST_SUITE_P(Release, Go, testing::Values("debian", "current"),
                         [](const auto& release) { return release.param; });

}  // namespace
}  // namespace selftest
