// SPDX-License-Identifier: GPL-2.0-or-later
// What one tracepoint sample costs, with its system call.
#include <dlfcn.h>
#include <sched.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <list>
#include <numeric>

#include "bench/chain.hpp"
#include "bench/guest.hpp"
#include "bench/marks.hpp"
#include "bench/report.hpp"
#include "harness/library.hpp"
#include "harness/module.hpp"
#include "harness/own_table.hpp"
#include "jit_code.hpp"
#include "support/process.hpp"

namespace bench {
namespace {

using namespace selftest;

constexpr int shallow = 20;
constexpr int sample_batches = 10;
constexpr int samples_per_batch = 25;
constexpr int crowd = 50;
constexpr int turns = 21;
constexpr int marked_samples = 11;
constexpr const char* with_frame_pointers = "chain-fp.so";
constexpr const char* with_table = "chain-sframe.so";

// Calls `sample` so deep in the library, and checks its last sample, which is cut to the frames
// there. `sample` must be inlined, so that the oracle is asked about the same frames.
template <typename Sample>
void in_chain(const std::string& library, int depth, const Sample& sample) {
    perf_event_attr event = tracepoint("syscalls/sys_enter_getppid");
    event.sample_max_stack = depth;
    struct Call {
        Oracle oracle;
        const Sample& sample;
    } call{Oracle(event), sample};
    const auto innermost = [](void* argument) __attribute__((flatten)) {
        static_cast<Call*>(argument)->sample();
        static_cast<Call*>(argument)->oracle.expect_here();
    };
    void* handle = dlopen(subject(library).c_str(), RTLD_NOW);
    require(handle, library);
    reinterpret_cast<decltype(&chain)>(dlsym(handle, "chain"))(depth, innermost, &call);
    const std::string difference = call.oracle.difference_in_first(depth - 1);
    require(difference.empty(), difference);
}

double sample_cost(const std::string& library, int depth) {
    double least = HUGE_VAL;
    // Timer ticks add to some batches. All of the samples fit in the ring.
    in_chain(library, depth, [&] {
        for (int batch = 0; batch < sample_batches; batch++) {
            least = std::min(least, instructions([] {
                                 for (int i = 0; i < samples_per_batch; i++) {
                                     Oracle::trigger();
                                 }
                             }));
        }
    });
    return least / samples_per_batch;
}

double frame_cost(const std::string& library) {
    return (sample_cost(library, max_chain_depth) - sample_cost(library, shallow)) /
           (max_chain_depth - shallow);
}

// Generated code and compiled code call each other so many times, and then take samples.
struct Rally {
    std::vector<Hop*> hops;
    int left;
    double least = HUGE_VAL;

    [[gnu::noinline]] static void play(void* argument) {
        auto& rally = *static_cast<Rally*>(argument);
        if (rally.left-- > 0) {
            rally.hops.at(rally.left % rally.hops.size())(play, argument);
        } else {
            for (int i = 0; i < samples_per_batch; i++) {
                rally.least = std::min(rally.least, instructions([] { Oracle::trigger(); }));
            }
        }
        asm volatile("" : : : "memory");
    }
};

// Of one generated frame and one compiled frame. The generated code lies in so many pages.
double jit_pair_cost(int pages) {
    const std::size_t bytes = pages * getpagesize();
    auto* code = static_cast<char*>(mmap(nullptr, bytes, PROT_READ | PROT_WRITE | PROT_EXEC,
                                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    std::vector<Hop*> hops;
    for (char* page = code; page < code + bytes; page += getpagesize()) {
        __builtin___clear_cache(page, page + calls_back.copy(page, calls_back.size()));
        hops.push_back(reinterpret_cast<Hop*>(page));
    }
    const auto cost = [&](int pairs) {
        perf_event_attr event = tracepoint("syscalls/sys_enter_getppid");
        event.sample_max_stack = 2 * pairs;
        Sampler sampler(event);
        Rally rally{hops, pairs};
        Rally::play(&rally);
        const auto is_generated = [&](std::uint64_t address) {
            return address - reinterpret_cast<std::uintptr_t>(code) < bytes;
        };
        require(std::ranges::count_if(sampler.take_last(), is_generated) >= pairs - 1,
                "the stack has the generated frames");
        return rally.least;
    };
    const double pair = (cost(2 * shallow) - cost(shallow)) / shallow;
    munmap(code, bytes);
    return pair;
}

// Replacing a mapping gives the process a new tag, under which no rule is cached.
void forget_cached_rules() {
    const Mapping first(subject("v1/hop.so"));
    const Mapping second(subject("hop-large.so"), first.address(), 1);
}

struct Round {
    std::atomic<int> turn;
    std::array<double, crowd> costs;
};

void sample_in_turn(Round& round, int place, int processes, bool replaces_table) {
    std::array<double, turns> costs{};
    const Mapping other(subject("v1/hop.so"));
    const std::string content = read_file(subject("v1/hop.so"));
    in_chain(with_table, shallow, [&] {
        for (double& cost : costs) {
            while (round.turn % processes != place) {
                sched_yield();
            }
            if (replaces_table) {
                replace_table(other.address(), content);
            }
            cost = instructions([] { Oracle::trigger(); }) - instructions([] {});
            round.turn++;
        }
    });
    // The median leaves out timer ticks, and keeps the misses that come at each turn.
    std::ranges::sort(costs);
    round.costs.at(place) = costs[turns / 2];
}

double cost_among(int processes, bool with_new_tables = false) {
    auto* round = static_cast<Round*>(
        mmap(nullptr, sizeof(Round), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    std::list<Child> children;
    for (int place = 0; place < processes; place++) {
        children.emplace_back(
            [&] { sample_in_turn(*round, place, processes, with_new_tables && place == 0); });
    }
    for (Child& child : children) {
        require(child.wait() == 0, "each process has the right stack");
    }
    const double sum = std::reduce(round->costs.begin(), round->costs.end());
    munmap(round, sizeof(Round));
    return sum / processes;
}

double first_sample_cost() {
    double least = HUGE_VAL;
    in_chain(with_table, shallow, [&] {
        for (int i = 0; i < sample_batches; i++) {
            forget_cached_rules();
            least = std::min(least, instructions([] { Oracle::trigger(); }));
        }
    });
    return least - instructions([] {});
}

template <Mark end>
void mark_some(const std::string& library) {
    in_chain(library, shallow, [] {
        for (int i = 0; i < marked_samples; i++) {
            if (end == Mark::end_first) {
                forget_cached_rules();
            }
            mark<Mark::begin>();
            Oracle::trigger();
            mark<end>();
        }
    });
}

}  // namespace

void add_tables() {
    require(run({"sframectl", "add", subject("spin"), subject("../guest_bench")}).status == 0,
            "add");
}

double table_frame_cost() {
    return frame_cost(with_table);
}

void report_samples() {
    const double stock_frame = frame_cost(with_frame_pointers);
    const double stock_sample = sample_cost(with_frame_pointers, shallow);
    const double stock_pair = jit_pair_cost(1);

    load_module();
    add_tables();
    const double frame = table_frame_cost();
    const double sample = sample_cost(with_table, shallow);
    const double first = first_sample_cost();
    const double alone = cost_among(1);
    const double shared = cost_among(crowd);
    const double disturbed = cost_among(crowd, true);

    const std::string stock = "stock walker, frame pointers";
    report("One more frame, warm", stock, frame, stock_frame, unit, times(frame, stock_frame),
           "at most 0.9x");
    report("A 20-deep sample", stock, sample, stock_sample, unit, times(sample, stock_sample),
           "at most 0.9x");
    report("A 20-deep sample, no rule cached", stock, first, stock_sample, unit,
           times(first, stock_sample), "at most 1.8x");
    for (const auto& [pages, where] :
         {std::pair(1, "in one page"), {shallow, "each in another page"}}) {
        const double pair = jit_pair_cost(pages);
        report(fmt::format("A JIT frame by frame pointer and a compiled frame, {}", where), stock,
               pair, stock_pair, unit, times(pair, stock_pair), "at most 3x");
    }
    report(fmt::format("A sample among {} processes that take turns", crowd), "one process", shared,
           alone, unit, times(shared, alone), "at most 1.5x");
    report("The same, with a new table for another file in each round", "one process", disturbed,
           alone, unit, times(disturbed, alone), "report");
}

void mark_samples() {
    mark_some<Mark::end_stock>(with_frame_pointers);
    load_module();
    add_tables();
    mark_some<Mark::end_warm>(with_table);
    mark_some<Mark::end_first>(with_table);
    mark<Mark::report>();
}

}  // namespace bench
