// SPDX-License-Identifier: GPL-2.0-or-later
// Everything at once, while the module and the daemon come and go. The kernel's own checkers and
// backtrace(3) are the judges. The long form: SFRAME_SOAK_SECONDS=600 SFRAME_SOAK_RELOADS=200.
#include <fmt/core.h>
#include <sys/mman.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <list>
#include <thread>

#include "harness/library.hpp"
#include "harness/module.hpp"
#include "support/process.hpp"

namespace selftest {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::uint64_t sample_period_ns = 20'000'000;
constexpr std::uint64_t switches_per_sample = 8;
constexpr std::uint64_t room_when_tight = 16 << 10;
constexpr int fewest_stacks_a_round = 10;

// Shared with the children.
struct Progress {
    std::atomic<bool> stop;
    std::atomic<int> forks;
    std::atomic<int> execs;
    std::atomic<int> opens;
    // Not 0 while the module is loaded and has room, and another number for each such time.
    std::atomic<int> roomy_round;
    std::atomic<int> roomy_stacks;
    std::atomic<int> whole_stacks;
    std::atomic<int> short_stacks;
};

// It rests as long as it worked, or an emulated machine would get nothing else done.
void repeat(Progress& progress, std::atomic<int>& count, const std::function<void()>& action) {
    for (; !progress.stop; count++) {
        const auto start = Clock::now();
        action();
        std::this_thread::sleep_for(Clock::now() - start);
    }
}

// With no module, or no room for a table, a stack may be short. It must never be wrong.
void judge_stack(Progress& progress, const std::string& path, Oracle& oracle) {
    constexpr std::size_t whole = hop_frames + 3;
    const int roomy_round = progress.roomy_round;
    sample_through(Library(path).hop(), oracle);
    const bool must_be_whole = roomy_round != 0 && progress.roomy_round == roomy_round;
    const std::size_t judged = must_be_whole ? whole : std::min(oracle.kernel().size(), whole);
    if (judged > 1) {
        EXPECT_EQ(oracle.difference_in_first(judged - 1), "");
    }
    progress.roomy_stacks += must_be_whole ? 1 : 0;
    (judged == whole ? progress.whole_stacks : progress.short_stacks)++;
}

// The two libraries take turns at one address, and need different rules there.
void open_libraries(Progress& progress) {
    Oracle oracle;
    const std::array contents{read_file(subject("v1/hop.so")), read_file(subject("hop-large.so"))};
    // A deleted file's table is freed at once. Half stay for a while, so that some must be evicted.
    std::array<sframe::Fd, 256> kept;
    repeat(progress, progress.opens, [&] {
        sframe::Fd file = memfd_with(contents.at(progress.opens % 2));
        judge_stack(progress, path_of_fd(file), oracle);
        if (progress.opens % 4 < 2) {
            kept.at(progress.opens % kept.size()) = std::move(file);
        }
        Mapping(subject("hop-paged.so")).move_elsewhere();
    });
}

// One thread maps while the other forks, so children begin with updates pending.
void fork_while_mapping(Progress& progress) {
    const std::string library = subject("v1/hop.so");
    std::atomic<int> maps = 0;
    const std::jthread mapper([&] { repeat(progress, maps, [&] { map_once(library); }); });
    repeat(progress, progress.forks, [] { in_child([] {}); });
}

void run_programs(Progress& progress) {
    repeat(progress, progress.execs, [] { EXPECT_EQ(run({subject("spin"), "1"}).status, 0); });
}

struct Counts {
    int forks;
    int execs;
    int stacks;
};

Counts counts_of(const Progress& progress, bool is_tight) {
    return {progress.forks, progress.execs, is_tight ? progress.opens : progress.roomy_stacks};
}

using Soak = ModuleTest;

TEST_F(Soak, StormsWithReloads) {
    const std::chrono::seconds duration(setting("SFRAME_SOAK_SECONDS", 15));
    const int reloads = setting("SFRAME_SOAK_RELOADS", 2);
    void* shared =
        mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    ASSERT_NE(shared, MAP_FAILED);
    Progress& progress = *new (shared) Progress{};

    std::list<Child> storms;
    for (auto* storm : {open_libraries, fork_while_mapping, run_programs}) {
        storms.emplace_back([&] { storm(progress); });
    }
    std::list<Sampler> samplers;
    for (unsigned cpu = 0; cpu < std::thread::hardware_concurrency(); cpu++) {
        samplers.emplace_back(cpu_clock(sample_period_ns), -1, cpu);
        perf_event_attr switches = tracepoint("sched/sched_switch");
        switches.sample_period = switches_per_sample;
        samplers.emplace_back(switches, -1, cpu);
    }

    const auto start = Clock::now();
    std::uint64_t walks = 0;
    std::uint64_t evictions = 0;
    for (int round = 1; round <= reloads; round++) {
        const bool is_tight = round % 2 == 1;
        const Counts before = counts_of(progress, is_tight);
        if (is_tight) {
            set_parameter("max_total_bytes", module_status().bytes + room_when_tight);
        } else {
            progress.roomy_round = round;
        }
        do {
            Child daemon({"sframectl", "serve"});
            EXPECT_TRUE(eventually([] { return module_status().flags & SFRAME_STATUS_DAEMON; }));
            std::this_thread::sleep_for(round % 8 * 150ms);
            daemon.stop(SIGKILL);
            EXPECT_TRUE(eventually([] { return !(module_status().flags & SFRAME_STATUS_DAEMON); }));
            for (Sampler& sampler : samplers) {
                sampler.take();
            }
        } while (Clock::now() < start + 1000ms * duration.count() * round / reloads);
        // However slow the machine is, a round ends only when each storm has had its part in it.
        EXPECT_TRUE(eventually([&] {
            const Counts now = counts_of(progress, is_tight);
            return now.forks > before.forks && now.execs > before.execs &&
                   now.stacks >= before.stacks + fewest_stacks_a_round;
        }));
        EXPECT_TRUE(!is_tight || eventually([] { return module_status().evictions > 0; }));
        progress.roomy_round = 0;
        walks += module_status().samples;
        evictions += module_status().evictions;
        const auto reload_start = Clock::now();
        unload_module();
        const auto unloaded = Clock::now();
        load_module();
        fmt::print("# round {} at {} s: rmmod took {} ms, insmod {} ms\n", round,
                   (reload_start - start) / 1s, (unloaded - reload_start) / 1ms,
                   (Clock::now() - unloaded) / 1ms);
    }

    progress.stop = true;
    for (Child& storm : storms) {
        EXPECT_EQ(storm.wait(), 0);
    }
    samplers.clear();
    fmt::print("# {} s, {} reloads, {} walks, {} evictions, {} forks, {} execs, {} libraries\n",
               (Clock::now() - start) / 1s, reloads, walks, evictions, progress.forks.load(),
               progress.execs.load(), progress.opens.load());
    fmt::print("# {} stacks whole, of which {} had to be; {} short\n", progress.whole_stacks.load(),
               progress.roomy_stacks.load(), progress.short_stacks.load());
    EXPECT_EQ(Library(subject("v1/hop.so")).difference(), "");
}

}  // namespace
}  // namespace selftest
