// SPDX-License-Identifier: GPL-2.0-or-later
// This program's own stack, through libc's qsort, walked by the core, libgcc and libunwind.
#define UNW_LOCAL_ONLY
#include <dlfcn.h>
#include <libunwind.h>
#include <link.h>
#include <unwind.h>

#include "bench/chain.hpp"
#include "bench/native.hpp"
#include "bench/own_process.hpp"
#include "bench/report.hpp"
#include "bench/walker.hpp"

namespace bench {
namespace {

using Chain = std::vector<std::uint64_t>;

constexpr int chain_depth = 30;

int add_object(dl_phdr_info* object, std::size_t, void* tables) {
    const std::string name = *object->dlpi_name ? object->dlpi_name : "/proc/self/exe";
    if (name.starts_with('/')) {
        static_cast<Tables*>(tables)->add(name, object->dlpi_addr);
    }
    return 0;
}

[[gnu::always_inline]] inline void walk_with_core(sframe_host& host, Walker& walker) {
    asm volatile("lea 0(%%rip), %%rax; mov %%rax, %0; mov %%rsp, %1; mov %%rbp, %2"
                 : "=m"(host.registers[SFRAME_AMD64_RA]), "=m"(host.registers[SFRAME_AMD64_SP]),
                   "=m"(host.registers[SFRAME_AMD64_FP])
                 :
                 : "rax");
    walker.walk();
}

// libunwind has functions of the same names, so these are asked for by library.
template <class Function>
Function* from_libgcc(const char* name) {
    return reinterpret_cast<Function*>(dlsym(dlopen("libgcc_s.so.1", RTLD_NOW), name));
}

[[gnu::always_inline]] inline void walk_with_libgcc(Chain& chain) {
    static auto* const backtrace = from_libgcc<decltype(_Unwind_Backtrace)>("_Unwind_Backtrace");
    static auto* const get_ip = from_libgcc<decltype(_Unwind_GetIP)>("_Unwind_GetIP");
    chain.clear();
    backtrace(
        [](_Unwind_Context* frame, void* out) {
            if (const std::uint64_t address = get_ip(frame)) {
                static_cast<Chain*>(out)->push_back(address);
            }
            return _URC_NO_REASON;
        },
        &chain);
}

[[gnu::always_inline]] inline void walk_with_unw_step(Chain& chain) {
    unw_context_t context;
    unw_cursor_t cursor;
    unw_getcontext(&context);
    unw_init_local(&cursor, &context);
    chain.clear();
    do {
        unw_get_reg(&cursor, UNW_REG_IP, &chain.emplace_back());
    } while (unw_step(&cursor) > 0);
}

[[gnu::always_inline]] inline void walk_with_unw_backtrace(Chain& chain) {
    chain.resize(Walker::max_depth);
    chain.resize(unw_backtrace(reinterpret_cast<void**>(chain.data()), chain.size()));
}

// A frame's cost, once the callers that `last_chain` gives are found to be libgcc's.
double frame_time(const auto& walk, const auto& last_chain) {
    Chain expected;
    const double time = best_time([&](benchmark::State& state) {
        while (state.KeepRunning()) {
            walk();
        }
        walk_with_libgcc(expected);
    });
    const Chain& found = last_chain();
    require(expected.size() > chain_depth && found.size() >= expected.size() &&
                std::equal(expected.rbegin(), expected.rend() - 1, found.rbegin()),
            "each unwinder finds libgcc's callers");
    return time / found.size();
}

void measure_here(void*) {
    Tables tables;
    dl_iterate_phdr(add_object, &tables);
    sframe_host host = tables.host();
    Walker walker(host);

    Chain chain;
    const auto last = [&] { return chain; };
    const double ours =
        frame_time([&] { walk_with_core(host, walker); }, [&] { return walker.chain(); });
    const auto against = [&](const char* name, double theirs, const char* target) {
        report("A frame of a real stack, natively", name, ours, theirs, "ns", as_fast(ours, theirs),
               target);
    };
    against("libgcc", frame_time([&] { walk_with_libgcc(chain); }, last), "at least 10x");
    against("unw_step", frame_time([&] { walk_with_unw_step(chain); }, last), "report");
    against("unw_backtrace", frame_time([&] { walk_with_unw_backtrace(chain); }, last), "report");
}

}  // namespace

void report_walks() {
    std::array<int, 2> numbers{};
    qsort(numbers.data(), numbers.size(), sizeof(numbers[0]), [](const void*, const void*) {
        chain(chain_depth, measure_here, nullptr);
        return 0;
    });
}

}  // namespace bench
