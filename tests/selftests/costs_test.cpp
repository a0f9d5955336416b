// SPDX-License-Identifier: GPL-2.0-or-later
// Costs that once grew a thousandfold. In a guest with --icount, CPU time is a count of
// instructions, whatever else the host does.
#include <sys/mman.h>

#include <ctime>
#include <list>

#include "harness/library.hpp"
#include "harness/module.hpp"
#include "support/process.hpp"

namespace selftest {
namespace {

constexpr int many_mappings = 30'000;

std::int64_t cost_of(const std::function<void()>& action, int repeats = 1) {
    const auto now = [] {
        timespec time{};
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
        return time.tv_sec * std::nano::den + time.tv_nsec;
    };
    const std::int64_t start = now();
    for (int i = 0; i < repeats; i++) {
        action();
    }
    return (now() - start) / repeats;
}

// Every other page is code, so that none merges with the next.
void make_many_mappings() {
    const std::size_t page = getpagesize();
    char* range = reserve_addresses(many_mappings * page);
    for (int i = 0; i < many_mappings; i += 2) {
        check(mprotect(range + i * page, page, PROT_READ | PROT_EXEC), "mprotect");
    }
}

using Costs = ModuleTest;

TEST_F(Costs, MovingJitCodeAmongManyMappings) {
    in_child([] {
        make_many_mappings();
        const std::size_t page = getpagesize();
        char* here = reserve_addresses(page);
        char* there = reserve_addresses(page);
        check(mprotect(here, page, PROT_READ | PROT_WRITE | PROT_EXEC), "mprotect");
        const auto move = [&] {
            EXPECT_EQ(mremap(here, page, page, MREMAP_MAYMOVE | MREMAP_FIXED, there), there);
            std::swap(here, there);
        };
        const std::int64_t with_module = cost_of(move, 200);
        unload_module();
        EXPECT_LT(with_module, cost_of(move, 200) * 5 / 4);
    });
}

TEST_F(Costs, MappingCodeInALargeProcessThatIsAtItsLimit) {
    const std::string path = subject("v1/hop.so");
    in_child([&] {
        const std::int64_t small = cost_of([&] { map_once(path); }, 200);
        make_many_mappings();
        set_parameter("max_user_bytes", 0);
        become_user(nobody);
        EXPECT_LT(cost_of([&] { map_once(path); }, 1000), 5 * small);
    });
    unload_module();
}

TEST_F(Costs, MappingAFileThatALimitHasRefused) {
    const std::string path = large_library(true);
    const std::uint64_t size = read_file(path).size();
    reload_module();
    map_once(path);
    const std::uint64_t table_bytes = module_file(path).value().table_bytes;
    for (const std::string& limit :
         {"max_user_bytes=" + std::to_string(size), "max_total_bytes=" + std::to_string(size),
          "max_file_bytes=" + std::to_string(table_bytes - 1)}) {
        reload_module(limit);
        in_child([&] {
            become_user(nobody);
            const std::int64_t first = cost_of([&] { map_once(path); });
            EXPECT_LT(cost_of([&] { map_once(path); }, 10), first / 20) << limit;
        });
        EXPECT_FALSE(has_table(path)) << limit;
        set_parameter(limit.substr(0, limit.find('=')), 10 * size);
        EXPECT_EQ(Library(path).difference(), "") << limit;
    }
}

}  // namespace
}  // namespace selftest
