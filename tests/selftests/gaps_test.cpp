// SPDX-License-Identifier: GPL-2.0-or-later
// Plain `perf record -g` after `sframectl add`, where .eh_frame is missing or wrong.
#include <gmock/gmock.h>
#include <sys/syscall.h>

#include <sstream>

#include "harness/daemon.hpp"

namespace selftest {
namespace {

using testing::ContainsRegex;

// A stack is its functions' names, innermost first, with a space after each.
using Stacks = std::vector<std::string>;

constexpr std::size_t fewest_samples = 10;
constexpr const char* timer = "-e cpu-clock:u -F 499";

std::string up_to_start(const std::string& inner_frames) {
    return "^" + inner_frames + " middle outer main ([^ ]+ ){1,2}_start $";
}

std::string leaving_clone3(const std::string& result) {
    return "-e raw_syscalls:sys_exit --filter 'id == " + std::to_string(SYS_clone3) + " && ret " +
           result + "'";
}

Stacks parse(const std::string& script) {
    Stacks stacks;
    std::istringstream lines(script);
    bool in_sample = false;
    for (std::string line; std::getline(lines, line);) {
        std::string address;
        std::string name;
        if (!(std::istringstream(line) >> address >> name)) {
            in_sample = false;
            continue;
        }
        if (!std::exchange(in_sample, true)) {
            stacks.emplace_back();
        }
        stacks.back() += name.substr(0, name.find('@')) + " ";
    }
    return stacks;
}

class Gaps : public SframectlTest {
protected:
    void SetUp() override {
        SframectlTest::SetUp();
        if (!IsSkipped() && !has_program("perf")) {
            GTEST_SKIP() << "perf is not installed";
        }
    }

    static Stacks record(const std::string& event, const std::string& name,
                         const std::string& argument = "") {
        const std::string program = subject("gaps/" + name);
        const TempDir directory;
        const std::string data = directory / "data";
        const Outcome recorded =
            shell("sframectl add " + program + "; perf record -q -N -g --user-callchains " + event +
                  " -o " + data + " " + program + " " + argument);
        EXPECT_EQ(recorded.status, 0) << recorded.output;
        const Outcome script = run({"perf", "script", "--no-inline", "-F", "ip,sym", "-i", data});
        EXPECT_EQ(script.status, 0) << script.output;
        return parse(script.output);
    }

    static Stacks ending_in(const std::string& function, Stacks stacks) {
        std::erase_if(stacks, [&](const auto& stack) { return !stack.starts_with(function); });
        return stacks;
    }

    static void expect_all(const Stacks& stacks, const std::string& pattern) {
        ASSERT_GE(stacks.size(), fewest_samples);
        for (const std::string& stack : stacks) {
            ASSERT_THAT(stack, ContainsRegex(pattern));
        }
    }

    static void expect_parent_has_callers(const std::string& argument, const std::string& call) {
        const std::string pattern = up_to_start("([^ ]+ )+" + call);
        expect_all(record("-e syscalls:sys_enter_clone3", "cases", argument), pattern);
        expect_all(record(leaving_clone3("> 0"), "cases", argument), pattern);
    }
};

TEST_F(Gaps, ParentInPthreadCreate) {
    expect_parent_has_callers("threads", "pthread_create");
}

TEST_F(Gaps, ParentInPosixSpawn) {
    expect_parent_has_callers("spawn", "posix_spawn");
}

// It is at the same instruction as its parent, but on a stack that holds no return address.
TEST_F(Gaps, ChildOfCloneHasNoCaller) {
    for (const char* argument : {"threads", "spawn"}) {
        expect_all(record(leaving_clone3("== 0"), "cases", argument), "^[^ ]+ $");
    }
}

TEST_F(Gaps, OnlyDebugFrame) {
    expect_all(ending_in("inner ", record(timer, "debug-frame", "spin")), up_to_start("inner"));
}

TEST_F(Gaps, CfiThatReleasesAFrameTwice) {
    expect_all(ending_in("two_exits ", record(timer, "cases", "two_exits")),
               up_to_start("two_exits"));
}

TEST_F(Gaps, CallbackFromStaticMusl) {
    if (!exists(subject("gaps/musl-sort"))) {
        GTEST_SKIP() << "musl-gcc was not installed";
    }
    expect_all(
        ending_in("inner ", record(timer, "musl-sort")),
        up_to_start("inner compare( wrapper_cmp| sift| trinkle[^ ]*)+ [_a-z]*qsort_r( qsort)?"));
}

TEST_F(Gaps, GmpAssemblyBelowAFramePointer) {
    if (!exists(subject("gaps/gmp-shift"))) {
        GTEST_SKIP() << "GMP's headers were not installed";
    }
    expect_all(ending_in("__gmpn_lshift", record(timer, "gmp-shift")),
               up_to_start("__gmpn_lshift[^ ]* inner"));
}

}  // namespace
}  // namespace selftest
