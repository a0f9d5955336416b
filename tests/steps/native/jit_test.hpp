// SPDX-License-Identifier: GPL-2.0-or-later
// For tests of a stepper, compiled natively, on a running process.
#pragma once

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <thread>

#include "steps/native/jit_shadow.hpp"
#include "steps/native/thread.hpp"
#include "support/process.hpp"

namespace selftest {

class JitTest : public testing::Test {
protected:
    // It makes the file "started" when its work begins, and is killed when the test has seen
    // enough.
    void start(std::vector<std::string> command) {
        command.insert(command.begin(), {"sh", "-c", "cd $0 && exec \"$@\"", directory_.path()});
        walker_.reset();
        process_.reset();
        std::filesystem::remove(directory_ / "started");
        process_.emplace(command);
        EXPECT_TRUE(eventually([&] { return exists(directory_ / "started"); }));
        walker_.emplace(process_->pid());
    }

    // Holds a running thread again and again, until `visit` has had enough.
    template <typename Visit>
    void sample(Visit visit) {
        const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(10);
        for (bool goes_on = true; goes_on;
             std::this_thread::sleep_for(std::chrono::microseconds(500))) {
            ASSERT_TRUE(exists(fmt::format("/proc/{}/exe", process_->pid())))
                << "the process has ended";
            ASSERT_TRUE(std::chrono::steady_clock::now() < deadline)
                << "too few samples are of use";
            for (const pid_t id : running_threads(process_->pid())) {
                HeldThread thread(id);
                goes_on = goes_on && (!thread.is_held() || visit(thread));
            }
        }
    }

    // A runtime opens libraries as it goes.
    Walk walk(const HeldThread& thread) {
        Walk walk = walker_->walk(thread.registers());
        if (!walk.is_called_exact) {
            walker_->read_regions();
            walk = walker_->walk(thread.registers());
        }
        return walk;
    }

    std::ptrdiff_t count_jit_frames(const Walk& walk) const {
        return std::ranges::count_if(
            walk.chain, [&](std::uint64_t address) { return walker_->is_jit_code(address); });
    }

    // JIT code is gone when a test ends, so a miss is told by its bytes.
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
                                walk.is_called_exact ? "WRONG"
                                : walk.first_gap     ? "no rule"
                                                     : "cut",
                                std::min<std::ptrdiff_t>(last_right - truth.begin(), 9), bytes(-8),
                                bytes(0), bytes(8),
                                __builtin_bswap64(walker_->word_at(truth.front())))]++;
        }
    }

    void judge(const std::string& what, double exact_enough) {
        constexpr std::size_t max_shown = 12;
        fmt::print("# {}: {:.2f}% of {} exact\n", what, tally_.percent_exact(), tally_.steps);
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
        std::optional<JitShadow> shadow;
        walk(thread);
        for (int steps = 0, in_vm = 0; steps < max_steps && in_vm < max_steps_in_vm; steps++) {
            const user_regs_struct before = thread.registers();
            const std::uint64_t code = walker_->word_at(cpu::pc(before));
            if (!cpu::can_be_stepped(before, code) ||
                (steps == 0 && starts_in_jit_code_ && !walker_->is_jit_code(cpu::pc(before))) ||
                (thread.step(), !thread.is_held())) {
                return;
            }
            const user_regs_struct& now = thread.registers();
            const Walk walked = walker_->walk(now);
            in_vm = walker_->is_jit_code(cpu::pc(now)) ? 0 : in_vm + 1;
            if (shadow && cpu::pc(now) != cpu::pc(before)) {
                shadow->advance(before, code, now, walker_->word_at(cpu::sp(now)));
                add(shadow->chain(cpu::pc(now), walked.chain), walked);
            } else if (!shadow && cpu::is_return(code) && walked.is_called_exact) {
                shadow.emplace(walked.chain);
            }
        }
    }

    void step_in_bursts() {
        const std::uint64_t steps = setting("SFRAME_JIT_STEPS", 60000);
        constexpr int samples_for_a_burst = 16;
        int turn = 0;
        sample([&](HeldThread& thread) {
            if (++turn % samples_for_a_burst == 0) {
                step_a_burst(thread);
            }
            return tally_.steps < steps;
        });
    }

    // Only the share is known of these.
    void take_samples() {
        constexpr std::uint64_t samples = 8000;
        sample([&](const HeldThread& thread) {
            const Walk walked = walk(thread);
            if (count_jit_frames(walked) != 0) {
                add(walked.chain, walked);
            }
            return tally_.steps < samples;
        });
    }

    bool starts_in_jit_code_ = true;  // for a burst
    TempDir directory_;
    std::optional<Child> process_;
    std::optional<NativeWalker> walker_;
    Tally tally_;
    std::map<std::string, int> misses_;
};

}  // namespace selftest
