// SPDX-License-Identifier: GPL-2.0-or-later
// HotSpot's stepper, compiled natively, on running JVMs.
#include <gmock/gmock.h>
#include <sys/syscall.h>

#include <span>

#include "steps/native/jit_test.hpp"

namespace selftest {
namespace {

#ifdef __aarch64__
constexpr double exact_enough = 99;
#else
constexpr double exact_enough = 99.5;
#endif

class Java : public JitTest, public testing::WithParamInterface<std::string> {
protected:
    void SetUp() override {
        if (!exists(java())) {
            GTEST_SKIP() << "JDK " << GetParam() << " is not installed";
        }
    }

    static std::string java() { return SELFTESTS "/jdks/" + GetParam() + "/bin/java"; }

    void start(const std::string& work, const std::vector<std::string>& flags = {}) {
        std::vector<std::string> command{java(), "-Xmx256m", "-XX:+UseG1GC", "-XX:-UsePerfData",
                                         "-Djdk.net.unixdomain.tmpdir=."};
        const std::string classes = SELFTESTS "/runtimes/classes";
        command.insert(command.end(), flags.begin(), flags.end());
        command.insert(command.end(), {"-cp", classes, "Work", work, "600"});
        JitTest::start(command);
    }

    void expect_steps_exact(const std::string& what, const std::vector<std::string>& flags) {
        start("mix", flags);
        step_in_bursts();
        judge("steps " + what);
    }

    void expect_samples_exact(const std::string& work) {
        start(work);
        take_samples();
        judge(work);
    }

    void judge(const std::string& what) {
        JitTest::judge("JDK " + GetParam() + ", " + what, exact_enough);
    }
};

TEST_P(Java, StepsInTheInterpreter) {
    expect_steps_exact("in the interpreter", {"-Xint"});
}

TEST_P(Java, StepsInCompiledCode) {
    expect_steps_exact("with default flags", {});
    expect_steps_exact("with C1", {"-XX:TieredStopAtLevel=3", "-XX:-Inline"});
    expect_steps_exact("with C2", {"-XX:-TieredCompilation", "-XX:-Inline"});
    expect_steps_exact("with frame pointers", {"-XX:+PreserveFramePointer"});
}

TEST_P(Java, StepsThroughAdapters) {
    expect_steps_exact(
        "through adapters",
        {"-XX:CompileCommand=quiet", "-XX:CompileCommand=exclude,Work::mixOnce",
         "-XX:CompileCommand=exclude,Work::wide", "-XX:CompileCommand=exclude,*::putVal"});
}

TEST_P(Java, SamplesOfJavac) {
    expect_samples_exact("compile");
}

TEST_P(Java, SamplesOfAServer) {
    expect_samples_exact("server");
    if (GetParam() != "17") {
        expect_samples_exact("virtual");
    }
}

TEST_P(Java, AKnownChainHoldsWhileCodeIsReplaced) {
    constexpr std::uint64_t samples = 3000;
    start("churn",
          {"-XX:-Inline", "-XX:ReservedCodeCacheSize=3m", "-XX:+UseSerialGC", "-XX:-UseG1GC"});
    // Thread.yield, 21 of descend, run, churn, main and the stub that calls that.
    const std::ptrdiff_t depth = GetParam() == "17" ? 26 : 27;
    std::map<std::ptrdiff_t, int> depths;
    sample([&](const HeldThread& thread) {
        const Walk walked = walk(thread);
        const std::uint64_t word_before = walker_->word_at(cpu::pc(thread.registers()) - 8);
        // The VM yields too, from deep in its own code.
        const auto innermost =
            std::span(walked.chain).first(std::min<std::size_t>(walked.chain.size(), 3));
        if (cpu::has_just_called(SYS_sched_yield, thread.registers(), word_before) &&
            std::ranges::any_of(
                innermost, [&](std::uint64_t address) { return walker_->is_jit_code(address); })) {
            add(walked.chain, walked);
            depths[walked.is_called_exact ? count_jit_frames(walked) : depth]++;
        }
        return tally_.steps < samples;
    });
    judge("a known chain");
    EXPECT_THAT(depths, testing::ElementsAre(testing::Key(depth)));
}

INSTANTIATE_TEST_SUITE_P(Jdk, Java, testing::Values("17", "21", "25"),
                         [](const auto& version) { return version.param; });

}  // namespace
}  // namespace selftest
