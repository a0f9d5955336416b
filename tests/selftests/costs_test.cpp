// SPDX-License-Identifier: GPL-2.0-or-later
// Costs that once grew a thousandfold. In a guest with --icount, CPU time is a count of
// instructions, whatever else the host does.
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <chrono>
#include <csignal>

#include "harness/costs.hpp"
#include "harness/library.hpp"
#include "harness/module.hpp"
#include "support/process.hpp"

namespace selftest {
namespace {

constexpr int many_mappings = 30'000;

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
    settle_module();
    const std::uint64_t table_bytes = module_file(path).value().table_bytes;
    for (const std::string& limit :
         {"max_user_bytes=" + std::to_string(size), "max_total_bytes=" + std::to_string(size),
          "max_file_bytes=" + std::to_string(table_bytes - 1)}) {
        reload_module(limit);
        // A task that is sampled reads even a large table itself.
        in_child([&] {
            const Sampler profiler(tracepoint("syscalls/sys_enter_getpgid"));
            become_user(nobody);
            const std::int64_t first = cost_of([&] { map_once(path); });
            EXPECT_LT(cost_of([&] { map_once(path); }, 10), first / 20) << limit;
        });
        EXPECT_FALSE(has_table(path)) << limit;
        set_parameter(limit.substr(0, limit.find('=')), 10 * size);
        const Library library(path);
        settle_module();
        EXPECT_EQ(library.difference(), "") << limit;
    }
}

void expect_within(double factor, std::int64_t (*cost)()) {
    reload_module();
    const std::int64_t with_module = cost();
    unload_module();
    EXPECT_LT(with_module, factor * cost());
}

TEST_F(Costs, MprotectOfJitCodeInAMemfd) {
    expect_within(1.5, memfd_mprotect_cost);
}

TEST_F(Costs, MprotectOfOneOfManyLibraries) {
    expect_within(4, library_mprotect_cost);
}

TEST_F(Costs, FirstDlopenOfALargeLibrary) {
    expect_within(4, first_dlopen_cost);
}

TEST_F(Costs, MappingALibraryAmongThousands) {
    const std::string path = subject("v1/hop.so");
    in_child([&] {
        map_many_libraries(100);
        const std::int64_t among_few = cost_of([&] { map_once(path); }, 200);
        for (int total = 100; total < 9000; total += 2000) {
            map_many_libraries(2000);
            EXPECT_LT(cost_of([&] { map_once(path); }, 200), 2 * among_few) << total;
        }
    });
}

// The work is a worker's, so this goes by the whole guest's clock.
TEST_F(Costs, DaemonAttachesToAProcessWithManyLibraries) {
    const auto attach_cost = [](int libraries) {
        const Child child([&] {
            map_many_libraries(libraries);
            raise(SIGSTOP);
        });
        child.wait_until_stopped();
        const sframe::Fd device = open_device();
        const auto start = std::chrono::steady_clock::now();
        check(ioctl(device.get(), SFRAME_IOC_ATTACH), "attach");
        for (sframe_status status = module_status(); status.pending_updates != 0;) {
            sched_yield();
            check(ioctl(device.get(), SFRAME_IOC_STATUS, &status), "status");
        }
        return std::chrono::steady_clock::now() - start;
    };
    EXPECT_LT(attach_cost(8000), 6 * attach_cost(2000));
}

TEST_F(Costs, ForkWithManyLibrariesWhileTheDaemonIsBehind) {
    const auto fork_once = [] { in_child([] {}); };
    in_child([&] {
        sframe::Fd device = open_device();
        check(ioctl(device.get(), SFRAME_IOC_ATTACH), "attach");
        map_many_libraries(2000);
        EXPECT_TRUE(eventually([] { return module_status().pending_updates == 0; }));
        const auto whole_cost = [&] {
            const auto start = std::chrono::steady_clock::now();
            cost_of(fork_once, 5);
            return std::chrono::steady_clock::now() - start;
        };
        const auto with_module = whole_cost();
        device.reset();
        unload_module();
        EXPECT_LT(with_module, whole_cost() * 11 / 10);
    });
}

}  // namespace
}  // namespace selftest
