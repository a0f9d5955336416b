// SPDX-License-Identifier: GPL-2.0-or-later
// What the module costs programs that are not being profiled.
#include <elf.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <csignal>
#include <list>
#include <thread>
#include <utility>

#include "bench/guest.hpp"
#include "bench/report.hpp"
#include "harness/costs.hpp"
#include "harness/library.hpp"
#include "harness/module.hpp"
#include "support/process.hpp"

namespace bench {
namespace {

using namespace selftest;
using namespace std::chrono_literals;

constexpr int usual_libraries = 100;
constexpr int usual_processes = 30;
constexpr auto rest = 5s;  // for deferred freeing to end; an idle guest skips the time

// Timer ticks add to some batches, so the quietest is the cost.
double quietest(int batches, int repeats, const auto& action) {
    double least = HUGE_VAL;
    for (int batch = 0; batch < batches; batch++) {
        least = std::min(least, instructions([&] {
                             for (int i = 0; i < repeats; i++) {
                                 action();
                             }
                         }));
    }
    return least / repeats;
}

struct Costs {
    double with_module;
    double without;

    [[nodiscard]] double added() const { return with_module - without; }
};

// The module's share of a cost is small beside the effect of the kernel's free lists, so both sides
// start from the same history: a reload, `prepare` and a rest. They take turns.
// `step_costs` gives a cost for each step of its work. The result has each step's rounds.
std::vector<std::vector<Costs>> take_turns(int rounds, const auto& prepare,
                                           const auto& step_costs) {
    const auto cost_of_side = [&](bool with_module) {
        reload_module();
        prepare();
        if (!with_module) {
            unload_module();
        }
        std::this_thread::sleep_for(rest);
        return step_costs();
    };
    std::vector<std::vector<Costs>> steps(cost_of_side(false).size());
    for (int round = 0; round < rounds; round++) {
        const std::vector<double> without = cost_of_side(false);
        const std::vector<double> with_module = cost_of_side(true);
        for (std::size_t step = 0; step < steps.size(); step++) {
            steps[step].push_back({.with_module = with_module[step], .without = without[step]});
        }
    }
    return steps;
}

Costs median_round(std::vector<Costs> costs) {
    std::ranges::sort(costs, {}, &Costs::added);
    return costs[costs.size() / 2];
}

// Free lists only ever add to a cost. In a short run they can add more than the module does.
Costs quietest_sides(const std::vector<Costs>& costs) {
    return {std::ranges::min(costs, {}, &Costs::with_module).with_module,
            std::ranges::min(costs, {}, &Costs::without).without};
}

double exec_cost() {
    const std::string program = subject("spin");
    const auto run_once = [&] {
        const pid_t child = fork();
        if (child == 0) {
            execl(program.c_str(), program.c_str(), "0", nullptr);
            _exit(1);
        }
        int status = 1;
        waitpid(child, &status, 0);
        require(status == 0, program);
    };
    // A batch spans several ticks, so that it includes its share of deferred freeing.
    return quietest(4, 60, run_once);
}

double mmap_cost() {
    const auto map_page = [] {
        munmap(mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
    };
    return quietest(50, 50, map_page);
}

// A JIT fills a page and makes it code, each time a new one.
double jit_cost() {
    constexpr int batches = 10;
    constexpr int pages_per_batch = 1000;
    const std::size_t page = getpagesize();
    const std::size_t size = page * batches * pages_per_batch;
    auto* const start = static_cast<char*>(mmap(nullptr, size, PROT_READ | PROT_WRITE,
                                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0));
    char* next = start;
    const double cost = quietest(batches, pages_per_batch, [&] {
        require(mprotect(std::exchange(next, next + page), page, PROT_READ | PROT_EXEC) == 0,
                "mprotect");
    });
    munmap(start, size);
    return cost;
}

// Of a file that the module has not seen. It is in the page cache, so no disk takes part.
double first_mapping_cost(const std::string& content) {
    constexpr int copies = 50;
    const TempDir directory;
    for (int i = 0; i < copies; i++) {
        write_file(directory / std::to_string(i), content);
    }
    let_files_age();
    int next = 0;
    return quietest(copies, 1, [&] { map_once(directory / std::to_string(next++)); });
}

// The module looks for an unloaded table in each new file, unless it is said to have no sections.
void report_first_mapping() {
    reload_module();
    std::string content = read_file(subject("v1/hop.so"));
    const double searched = first_mapping_cost(content);
    content.replace(offsetof(Elf64_Ehdr, e_shnum), sizeof(Elf64_Half), sizeof(Elf64_Half), '\0');
    const double skipped = first_mapping_cost(content);
    report("A small library's first mapping", "its section headers unread", searched, skipped, unit,
           more(searched, skipped), "");
}

struct Growth {
    double time;
    double bytes;
    double frame;
};

double settled_bytes() {
    std::this_thread::sleep_for(rest);
    return module_status().bytes;
}

// The module's share of the cost of `count` items. Each is timed alone, since among hundreds
// no round is quiet throughout.
template <typename Item>
Growth growth_of(int rounds, int count, const auto& add_item) {
    const auto fill = [&](std::list<Item>& items) {
        std::vector<double> costs(count);
        for (double& cost : costs) {
            cost = instructions([&] { add_item(items); });
        }
        return costs;
    };
    const auto nothing = [] {};
    const auto item_costs = [&] {
        std::list<Item> items;
        return fill(items);
    };
    double time = 0;
    for (const std::vector<Costs>& item : take_turns(rounds, nothing, item_costs)) {
        time += quietest_sides(item).added();
    }

    reload_module();
    const double bytes_before = settled_bytes();
    std::list<Item> items;
    fill(items);
    return {time, settled_bytes() - bytes_before, table_frame_cost()};
}

Growth with_libraries(int count) {
    const TempDir directory;
    std::vector<std::string> paths;
    for (int i = 0; i < count; i++) {
        paths.push_back(directory / std::to_string(i));
        write_file(paths.back(), read_file(subject("v1/hop.so")));
    }
    let_files_age();
    return growth_of<Library>(3, count, [&](std::list<Library>& libraries) {
        libraries.emplace_back(paths[libraries.size()]);
    });
}

// Each maps a library, so that it has a list of mappings of its own.
Growth with_processes(int count) {
    const std::string library = subject("v1/hop.so");
    return growth_of<Child>(7, count, [&](std::list<Child>& children) {
        children.emplace_back([&] {
            const Mapping mapping(library);
            raise(SIGSTOP);
        });
        children.back().wait_until_stopped();
    });
}

void report_growth(const std::string& what, int usual, Growth (*measure)(int)) {
    const Growth small = measure(usual);
    const Growth large = measure(10 * usual);
    const std::string label = fmt::format("{} {}: ", 10 * usual, what);
    const std::string against = fmt::format("{} {}", usual, what);
    report(label + "added time", against, large.time, small.time, unit,
           times(large.time, small.time), "at most 12x");
    // A process is not charged to the module's limits.
    if (what != "processes") {
        report(label + "memory", against, large.bytes, small.bytes, "B",
               times(large.bytes, small.bytes), "at most 12x");
    }
    report(label + "a frame", against, large.frame, small.frame, unit,
           times(large.frame, small.frame), "at most 1.5x");
}

void print_cpu_time(const std::vector<std::string>& command) {
    require(run(command).status == 0, command[0]);
    rusage usage{};
    getrusage(RUSAGE_CHILDREN, &usage);
    const auto time = (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1s +
                      (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1us;
    fmt::print("{}\n", time / 1ns);
}

void report_against_no_module(std::string_view what, std::int64_t (*cost)(),
                              std::string_view target) {
    reload_module();
    const double with_module = cost();
    unload_module();
    const double without = cost();
    report(what, "no module", with_module, without, unit, times(with_module, without), target);
}

void report_programs() {
    report_against_no_module("mprotect of JIT code in a memfd", memfd_mprotect_cost,
                             "at most 1.5x");
    report_against_no_module("mprotect of one of 2,000 libraries", library_mprotect_cost,
                             "at most 4x");
    report_against_no_module("First dlopen of a library with 400,000 rows", first_dlopen_cost,
                             "at most 4x");
    // This comes last, when the work that follows booting is over.
    const Costs exec =
        median_round(take_turns(15, add_tables, [] { return std::vector{exec_cost()}; }).front());
    report("fork, exec and exit", "no module", exec.with_module, exec.without, unit,
           more(exec.with_module, exec.without), "at most +0.75%");
}

void report_other_costs() {
    reload_module();
    const double map = mmap_cost();
    const double jit = jit_cost();
    unload_module();
    const double stock_mmap = mmap_cost();
    const double stock_jit = jit_cost();
    report("Anonymous mmap and munmap", "no module", map, stock_mmap, unit, more(map, stock_mmap),
           "at most +3%");
    report("One of a JIT's 10,000 mprotect calls", "no module", jit, stock_jit, unit,
           times(jit, stock_jit), "at most 1.5x");

    report_growth("libraries", usual_libraries, with_libraries);
    report_growth("processes", usual_processes, with_processes);
}

}  // namespace
}  // namespace bench

// With a command, it runs that and prints its CPU time. An option chooses one measurement.
int main(int argc, char** argv) try {
    const std::string_view choice = argc > 1 ? argv[1] : "";
    if (argc > 1 && !choice.starts_with("--")) {
        bench::print_cpu_time({argv + 1, argv + argc});
        return 0;
    }
    bench::require(std::getenv("SFRAME_MODULE"), "this runs in a guest; see scripts/bench");
    if (choice == "--footprints") {
        bench::mark_samples();
        return 0;
    }
    if (choice.empty() || choice == "--samples") {
        bench::report_samples();
    }
    if (choice.empty() || choice == "--first-mapping") {
        bench::report_first_mapping();
    }
    // These need a guest of their own. What the others leave in the kernel's free lists moves the
    // cost of an exec by more than the module does.
    if (choice == "--programs") {
        bench::report_programs();
    }
    if (choice.empty()) {
        bench::report_other_costs();
    }
} catch (const std::exception& error) {
    bench::require(false, error.what());
}
