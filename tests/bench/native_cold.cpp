// SPDX-License-Identifier: GPL-2.0-or-later
// One stack that has frame pointers, walked by those and by the core, with its data in the CPU's
// caches and without.
#include <dlfcn.h>

#include <algorithm>
#include <chrono>

#include "bench/chain.hpp"
#include "bench/native.hpp"
#include "bench/own_process.hpp"
#include "bench/walker.hpp"

namespace bench {
namespace {

constexpr std::size_t cold_depth = 20;
constexpr std::size_t cold_rounds = 2001;
constexpr std::size_t line_bytes = 64;

void flush(const void* start, std::size_t size) {
    for (std::size_t offset = 0; offset < size + line_bytes; offset += line_bytes) {
        __builtin_ia32_clflush(static_cast<const char*>(start) + std::min(offset, size - 1));
    }
}

struct FrameRecord {
    const FrameRecord* next;
    std::uint64_t return_address;
};

using Callers = std::array<std::uint64_t, cold_depth>;

[[gnu::noinline]] void walk_frame_pointers(const FrameRecord* record, Callers& callers) {
    for (std::uint64_t& caller : callers) {
        caller = record->return_address;
        record = record->next;
    }
}

double nanoseconds_after(const auto& prepare, const auto& walk) {
    prepare();
    __builtin_ia32_mfence();
    const auto start = std::chrono::steady_clock::now();
    walk();
    return (std::chrono::steady_clock::now() - start) / std::chrono::nanoseconds(1);
}

// The median time of each walk. They take turns, since the memory's speed follows the host's load.
template <typename... Walks>
std::array<double, sizeof...(Walks)> times_after(const auto& prepare, const Walks&... walks) {
    std::vector<std::array<double, sizeof...(Walks)>> rounds(cold_rounds);
    for (auto& round : rounds) {
        round = {nanoseconds_after(prepare, walks)...};
    }
    std::array<double, sizeof...(Walks)> medians{};
    for (std::size_t i = 0; i < medians.size(); i++) {
        std::ranges::sort(rounds, {}, [i](const auto& round) { return round[i]; });
        medians[i] = rounds[cold_rounds / 2][i];
    }
    return medians;
}

struct Scene {
    Tables tables;
    const char* stack_end;
};

void time_walks(void* argument) {
    const Scene& scene = *static_cast<Scene*>(argument);
    const sframe_table* table = scene.tables.mappings.front().table;
    const auto* record = static_cast<const FrameRecord*>(__builtin_frame_address(0));
    sframe_host host = scene.tables.host();
    host.registers[SFRAME_AMD64_RA] = record->return_address;
    host.registers[SFRAME_AMD64_SP] = reinterpret_cast<std::uintptr_t>(record + 1);
    host.registers[SFRAME_AMD64_FP] = reinterpret_cast<std::uintptr_t>(record->next);
    const auto walker = std::make_unique<Walker>(host);
    Callers callers{};

    const auto nothing = [] {};
    const auto flush_tables = [&] {
        flush(walker.get(), sizeof(Walker));
        flush(table, table->bytes);
    };
    const auto flush_all = [&] {
        flush_tables();
        flush(record, scene.stack_end - reinterpret_cast<const char*>(record));
    };
    const auto forget_and_flush = [&] {
        walker->forget_rules();
        flush_all();
    };
    const double clock = times_after(nothing, nothing).front();
    const auto row = [&](std::string_view state, const auto& prepare,
                         std::string_view target = "report") {
        auto [ours, theirs] = times_after(
            prepare, [&] { walker->walk(cold_depth); },
            [&] { walk_frame_pointers(record, callers); });
        ours -= clock;
        theirs -= clock;
        require(std::ranges::equal(walker->chain(), callers), "both walks find the same callers");
        report(fmt::format("20 frames natively, {}", state), "a bare frame-pointer loop", ours,
               theirs, "ns", times(ours, theirs), target);
    };
    row("all in the CPU's caches", nothing);
    row("the rules in memory", flush_tables);
    row("rules and stack in memory", flush_all, "at most 1.5x");
    row("the same, and no rule cached", forget_and_flush);
}

}  // namespace

void report_cold_walks() {
    void* function = dlsym(dlopen(CHAIN_LIBRARY, RTLD_NOW), "chain");
    Dl_info library{};
    require(function && dladdr(function, &library), CHAIN_LIBRARY);
    Scene scene{{}, static_cast<const char*>(__builtin_frame_address(0))};
    scene.tables.add(CHAIN_LIBRARY, reinterpret_cast<std::uintptr_t>(library.dli_fbase));
    reinterpret_cast<decltype(&chain)>(function)(cold_depth, time_walks, &scene);
}

}  // namespace bench
