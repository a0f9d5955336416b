// SPDX-License-Identifier: GPL-2.0-or-later
// Runtimes that make or move their code lose no frame by the module and its daemon.
#include <gmock/gmock.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>

#include "harness/daemon.hpp"
#include "harness/library.hpp"

namespace selftest {
namespace {

constexpr int subject_depth = 20;

// The same point of the same process, sampled twice.
struct Chains {
    Chain without_module;
    Chain with_module;
};

Chains sample_twice(const std::vector<std::string>& command) {
    unload_module();
    Child child(command);
    check(waitpid(child.pid(), nullptr, WUNTRACED), "waitpid");
    Sampler sampler(tracepoint("syscalls/sys_enter_getppid"), child.pid());
    check(kill(child.pid(), SIGCONT), "kill");
    check(waitpid(child.pid(), nullptr, WUNTRACED), "waitpid");
    Chains chains{sampler.take_last(), {}};

    load_module();
    const Daemon daemon;
    EXPECT_EQ(child.stop(SIGCONT), 0);
    chains.with_module = sampler.take_last();
    return chains;
}

bool is_subsequence(const Chain& part, const Chain& whole) {
    auto next = part.begin();
    for (const std::uint64_t address : whole) {
        next += next != part.end() && *next == address ? 1 : 0;
    }
    return next == part.end();
}

using Runtimes = SframectlTest;

TEST_F(Runtimes, Go) {
    if (!exists(runtime("recurse-go"))) {
        GTEST_SKIP() << "go was not installed when the tests were built";
    }
    const Chains chains = sample_twice({runtime("recurse-go")});
    EXPECT_GT(chains.without_module.size(), subject_depth);
    // The system call is made in a function with no frame, whose caller frame pointers skip.
    Chain with_module = chains.with_module;
    ASSERT_EQ(with_module.size(), chains.without_module.size() + 1);
    with_module.erase(with_module.begin() + 1);
    EXPECT_EQ(with_module, chains.without_module);
}

// A child moves a library's text onto a huge page.
void expect_table_on_a_huge_page(int sharing, bool expected) {
    constexpr std::size_t huge_page = 2 << 20;
    ASSERT_EQ(shell("echo 1 >/proc/sys/vm/nr_hugepages").status, 0);
    const Daemon daemon;
    in_child([&] {
        const Library library(runtime("hop-huge.so"));
        auto* text = reinterpret_cast<char*>(library.base() + huge_page);
        const std::string code(text, getpagesize());
        ASSERT_EQ(mmap(text, huge_page, PROT_READ | PROT_EXEC,
                       sharing | MAP_ANONYMOUS | MAP_HUGETLB | MAP_FIXED, -1, 0),
                  text);
        EXPECT_EQ(read_file("/sys/kernel/mm/hugepages/hugepages-2048kB/free_hugepages"), "1\n");
        check(mprotect(text, huge_page, PROT_READ | PROT_WRITE), "mprotect");
        code.copy(text, code.size());
        check(mprotect(text, huge_page, PROT_READ | PROT_EXEC), "mprotect");
        if (expected) {
            EXPECT_TRUE(eventually([&] { return library.difference().empty(); }));
        } else {
            const auto start = reinterpret_cast<std::uintptr_t>(text);
            sframe_region copy{getpid(), 0, start, start + 1, module_files().back().id, 0, 0};
            EXPECT_EQ(ioctl(open_device().get(), SFRAME_IOC_SET_REGION, &copy), -1);
            EXPECT_NE(library.difference(), "");
        }
    });
    shell("echo 0 >/proc/sys/vm/nr_hugepages");
}

TEST_F(Runtimes, TextOnAHugePageKeepsItsTable) {
    expect_table_on_a_huge_page(MAP_PRIVATE, true);
}

TEST_F(Runtimes, SharedHugePageCanChangeUnseenAndSoHasNoTable) {
    expect_table_on_a_huge_page(MAP_SHARED, false);
}

TEST_F(Runtimes, NodeJit) {
    if (!has_program("node")) {
        GTEST_SKIP() << "node is not installed";
    }
    Chains chains = sample_twice({"node", "--always-sparkplug", "--no-opt", runtime("recurse.js")});
    EXPECT_GT(chains.without_module.size(), subject_depth);
    EXPECT_EQ(module_status().fp_frames, 0) << "the stepper of V8 has missed frames";
    // Frame pointers end in libc, where rbp holds anything.
    chains.without_module.pop_back();
    EXPECT_TRUE(is_subsequence(chains.without_module, chains.with_module))
        << "without:\n"
        << describe(chains.without_module) << "with:\n"
        << describe(chains.with_module);
    EXPECT_GT(module_status().ends[SFRAME_END_OUTERMOST], 0);
}

}  // namespace
}  // namespace selftest
