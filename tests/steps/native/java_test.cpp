// SPDX-License-Identifier: GPL-2.0-or-later
// HotSpot's stepper, compiled natively, on running JVMs.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/syscall.h>

#include <algorithm>
#include <filesystem>
#include <thread>

#include "steps/native/java_shadow.hpp"
#include "steps/native/thread.hpp"
#include "support/process.hpp"

namespace selftest {
namespace {

using namespace std::chrono_literals;

constexpr double exact_enough = 99.5;

class Java : public testing::TestWithParam<std::string> {
protected:
    void SetUp() override {
        if (!exists(java())) {
            GTEST_SKIP() << "JDK " << GetParam() << " is not installed";
        }
    }

    static std::string java() { return BUILD "/jdk-" + GetParam() + "/bin/java"; }

    // It is killed when the test has seen enough.
    void start(const std::string& work, const std::vector<std::string>& flags = {}) {
        std::vector<std::string> command{
            "env",      "-C",           directory_ / ".",   java(),
            "-Xmx256m", "-XX:+UseG1GC", "-XX:-UsePerfData", "-Djdk.net.unixdomain.tmpdir=."};
        command.insert(command.end(), flags.begin(), flags.end());
        command.insert(command.end(),
                       {"-cp", BUILD "/selftests/runtimes/classes", "Work", work, "600"});
        std::filesystem::remove(directory_ / "started");
        walker_.reset();
        jvm_.emplace(command);
        walker_.emplace(jvm_->pid());
    }

    // Holds a running thread again and again, until `visit` has had enough.
    template <typename Visit>
    void sample(Visit visit) {
        for (bool goes_on = true; goes_on; std::this_thread::sleep_for(500us)) {
            ASSERT_TRUE(exists(fmt::format("/proc/{}/exe", jvm_->pid()))) << "the JVM has ended";
            for (const pid_t id : running_threads(jvm_->pid())) {
                HeldThread thread(id);
                goes_on = goes_on && (!thread.is_held() || visit(thread));
            }
        }
    }

    // The JVM opens libraries as it goes.
    Walk walk(const HeldThread& thread) {
        Walk walk = walker_->walk(thread.registers());
        if (!walk.is_called_exact) {
            walker_->read_regions();
            walk = walker_->walk(thread.registers());
        }
        return walk;
    }

    std::ptrdiff_t count_java_frames(const Walk& walk) const {
        return std::ranges::count_if(
            walk.chain, [&](std::uint64_t address) { return walker_->is_jit_code(address); });
    }

    // The JVM's code is gone when a test ends, so a miss is told by its bytes.
    void add(const Chain& truth, const Walk& walk) {
        const bool is_right = walk.chain == truth;
        tally_.steps++;
        tally_.exact += is_right && walk.is_called_exact ? 1 : 0;
        tally_.lies += !is_right && walk.is_called_exact ? 1 : 0;
        if (!is_right || !walk.is_called_exact) {
            const auto last_right =
                std::min(std::ranges::mismatch(truth, walk.chain).in1 - 1,
                         truth.begin() + std::min(walk.first_gap.value_or(SIZE_MAX), truth.size()));
            const auto bytes = [&](int offset) {
                return __builtin_bswap64(walker_->word_at(*last_right + offset));
            };
            misses_[fmt::format("{} in frame {} at {:016x} | {:016x}{:016x}, from {:016x}",
                                walk.is_called_exact ? "WRONG" : "not exact",
                                std::min<std::ptrdiff_t>(last_right - truth.begin(), 9), bytes(-8),
                                bytes(0), bytes(8),
                                __builtin_bswap64(walker_->word_at(truth.front())))]++;
        }
    }

    void judge(const std::string& what) {
        constexpr std::size_t max_shown = 12;
        fmt::print("# JDK {}, {}: {:.2f}% of {} exact\n", GetParam(), what, tally_.percent_exact(),
                   tally_.steps);
        std::multimap<int, std::string, std::greater<>> worst;
        for (const auto& [place, count] : misses_) {
            worst.emplace(count, place);
        }
        for (auto miss = worst.begin();
             miss != worst.end() && std::distance(worst.begin(), miss) < std::ptrdiff_t{max_shown};
             ++miss) {
            fmt::print("#   {} {}\n", miss->first, miss->second);
        }
        EXPECT_EQ(tally_.lies, 0) << what;
        EXPECT_GE(tally_.percent_exact(), exact_enough) << what;
        tally_ = {};
        misses_.clear();
    }

    // A shadow stack cannot follow what the VM does to frames, as when it deoptimises. So a burst
    // of steps starts after a return, and ends if the thread stays in the VM.
    void step_a_burst(HeldThread& thread) {
        constexpr int max_steps = 3000;
        constexpr int max_steps_in_vm = 300;
        std::optional<JavaShadow> shadow;
        walk(thread);
        for (int steps = 0, in_vm = 0; steps < max_steps && in_vm < max_steps_in_vm; steps++) {
            const user_regs_struct before = thread.registers();
            const std::uint64_t code = walker_->word_at(before.rip);
            const bool may_sleep =
                (code & 0xffff) == 0x050f || static_cast<long>(before.orig_rax) >= 0;
            // pushf would save the trap flag, which would come back after the burst.
            if (may_sleep || (code & 0xff) == 0x9c ||
                (steps == 0 && !walker_->is_jit_code(before.rip)) ||
                (thread.step(), !thread.is_held())) {
                return;
            }
            const user_regs_struct& now = thread.registers();
            const Walk walked = walker_->walk(now);
            in_vm = walker_->is_jit_code(now.rip) ? 0 : in_vm + 1;
            if (shadow && now.rip != before.rip) {
                shadow->advance(before, code, now, walker_->word_at(now.rsp));
                add(shadow->chain(now.rip, walked.chain), walked);
            } else if (!shadow && (code & 0xff) == 0xc3 && walked.is_called_exact) {
                shadow.emplace(walked.chain);
            }
        }
    }

    void expect_steps_exact(const std::string& what, const std::vector<std::string>& flags) {
        constexpr std::uint64_t steps = 60000;
        start("mix", flags);
        wait_for_work();
        int turn = 0;
        sample([&](HeldThread& thread) {
            if (++turn % 16 == 0) {
                step_a_burst(thread);
            }
            return tally_.steps < steps;
        });
        judge("steps " + what);
    }

    // The JVM throws exceptions while it starts.
    void wait_for_work() const {
        EXPECT_TRUE(eventually([&] { return exists(directory_ / "started"); }));
    }

    // Only the share is known of these.
    void expect_samples_exact(const std::string& work) {
        constexpr std::uint64_t samples = 8000;
        start(work);
        sample([&](const HeldThread& thread) {
            const Walk walked = walk(thread);
            if (count_java_frames(walked) != 0) {
                add(walked.chain, walked);
            }
            return tally_.steps < samples;
        });
        judge(work);
    }

    TempDir directory_;
    std::optional<Child> jvm_;
    std::optional<NativeWalker> walker_;
    Tally tally_;
    std::map<std::string, int> misses_;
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
    wait_for_work();
    // Thread.yield, 21 of descend, run, churn, main and the stub that calls that.
    const std::ptrdiff_t depth = GetParam() == "17" ? 26 : 27;
    std::map<std::ptrdiff_t, int> depths;
    sample([&](const HeldThread& thread) {
        const Walk walked = walk(thread);
        if (thread.registers().orig_rax == SYS_sched_yield && count_java_frames(walked) != 0) {
            add(walked.chain, walked);
            depths[walked.is_called_exact ? count_java_frames(walked) : depth]++;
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
