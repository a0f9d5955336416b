// SPDX-License-Identifier: GPL-2.0-or-later
// Fails each allocation in turn. The module checks at unload that all charges came back, and
// kmemleak finds the rest.
#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <list>
#include <thread>

#include "harness/library.hpp"
#include "harness/module.hpp"
#include "harness/own_table.hpp"
#include "harness/tracer.hpp"
#include "support/process.hpp"

namespace selftest {
namespace {

const std::string failslab = "/sys/kernel/debug/failslab/";
constexpr int max_allocations = 2000;

class Faults : public ModuleTest {
protected:
    void SetUp() override {
        ModuleTest::SetUp();
        if (!IsSkipped() && !exists(failslab)) {
            GTEST_SKIP() << "it needs CONFIG_FAILSLAB and CONFIG_FAULT_INJECTION_DEBUG_FS";
        }
        if (!IsSkipped()) {
            write_file(failslab + "ignore-gfp-wait", "N");
            write_file(failslab + "verbose", "0");
        }
    }

    // False if `action` made fewer than n allocations.
    static bool with_nth_failing(int n, const std::function<void()>& action) {
        const sframe::Fd control(check(open("/proc/thread-self/fail-nth", O_RDWR), "fail-nth"));
        const std::string text = std::to_string(n);
        check(pwrite(control.get(), text.data(), text.size(), 0), "fail-nth");
        action();
        char left = 0;
        check(pread(control.get(), &left, 1, 0), "fail-nth");
        check(pwrite(control.get(), "0", 1, 0), "fail-nth");
        return left == '0';
    }

    const std::string library = read_file(subject("v1/hop.so"));
};

TEST_F(Faults, LoadingSucceedsAtTheNextAttempt) {
    int without_table = 0;
    for (int n = 1, injected = true; injected; n++) {
        ASSERT_LT(n, max_allocations);
        const std::string name = "fault" + std::to_string(n);
        const sframe::Fd file = memfd_with(library, name.c_str());
        let_files_age();
        // With something to evict, a failed allocation would be repeated.
        drop_caches();
        injected = with_nth_failing(n, [&] {
            munmap(mmap(nullptr, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, file.get(), 0), 1);
        });
        settle_module();
        const auto loaded = module_file("/memfd:" + name + " (deleted)");
        without_table += loaded && loaded->error == SFRAME_ERR_NO_MEMORY;
        EXPECT_EQ(Library(path_of_fd(file)).difference(), "") << n;
    }
    EXPECT_GE(without_table, 4) << "the failures did not reach the compiler";
    unload_module();
}

TEST_F(Faults, FailedAllocationEvictsAndTriesAgain) {
    const TempDir directory;
    const std::string unused = write_aged(directory / "unused.so", library);
    int rescued = 0;
    for (int n = 1, injected = true; injected; n++) {
        ASSERT_LT(n, max_allocations);
        in_child([&] { map_once(unused); });
        const std::string path = write_aged(directory / std::to_string(n), library);
        const sframe::Fd file(check(open(path.c_str(), O_RDONLY), path));
        const std::uint64_t evictions = module_status().evictions;
        injected = with_nth_failing(n, [&] {
            munmap(mmap(nullptr, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, file.get(), 0), 1);
        });
        rescued += module_status().evictions > evictions && has_table(path);
    }
    EXPECT_GE(rescued, 4);
}

// A task that the refilling worker cannot preempt uses them up.
TEST_F(Faults, WorkerReadsWhenTheSpareFilesRunOut) {
    if ((module_status().flags & SFRAME_STATUS_TASK_WORK) != 0) {
        GTEST_SKIP() << "this kernel exports task_work_add()";
    }
    constexpr int more_than_its_spares = 100;
    const std::string path = subject("v1/hop.so");
    const Library opened(path);
    ASSERT_EQ(opened.difference(), "");
    std::list<Mapping> mappings;
    EXPECT_TRUE(eventually([&] {
        settle_module();
        const Tracer tracer("run_in_worker");
        std::jthread([&] {
            pin_to(0);
            const sched_param highest{sched_get_priority_max(SCHED_FIFO)};
            check(sched_setscheduler(0, SCHED_FIFO, &highest), "sched_setscheduler");
            for (int i = 0; i < more_than_its_spares; i++) {
                // Only a move needs an update for a file that is known.
                mappings.emplace_back(path).move_elsewhere();
            }
        }).join();
        settle_module();
        return tracer.saw_a_call();
    }));
    EXPECT_EQ(opened.difference_in_copy(mappings.back().address()), "");
    Mapping after_the_refill(path);
    after_the_refill.move_elsewhere();
    EXPECT_EQ(opened.difference_in_copy(after_the_refill.address()), "");
}

TEST_F(Faults, SupplyingSucceedsAtTheNextAttempt) {
    const Mapping mapping(subject("v1/hop.so"));
    const sframe::Fd device = open_device();
    const auto supply_table = [&] {
        sframe_open opened{};
        opened.pid = getpid();
        opened.address = reinterpret_cast<std::uintptr_t>(mapping.address());
        if (ioctl(device.get(), SFRAME_IOC_OPEN_AT, &opened) != 0) {
            return false;
        }
        const sframe::Fd stand_in(opened.fd);
        sframe_answer answer = own_table_of(library, stand_in);
        return ioctl(device.get(), SFRAME_IOC_ANSWER, &answer) == 0 && !answer.error;
    };

    drop_caches();
    int failures = 0;
    for (int n = 1; with_nth_failing(n, [&] { failures += !supply_table(); }); n++) {
        ASSERT_LT(n, max_allocations);
        EXPECT_TRUE(supply_table()) << n;
    }
    EXPECT_GE(failures, 6);
    EXPECT_EQ(module_status().pending_requests, 0);
}

// A fork can also fail after the module has seen it, and leave half an address space.
TEST_F(Faults, ForkSurvivesEachFailure) {
    const Library opened(subject("v1/hop.so"));
    const auto fork_once = [] {
        const pid_t child = syscall(SYS_fork);
        if (child == 0) {
            _exit(0);
        }
        waitpid(child > 0 ? child : getpid(), nullptr, 0);
    };
    const std::uint64_t lost_before = module_status().lost_updates;
    for (int n = 1; n < 40 && with_nth_failing(n, fork_once); n++) {
    }
    EXPECT_GT(module_status().lost_updates, lost_before) << "no failure was the module's";
    in_child([&] { EXPECT_EQ(opened.difference(), ""); });
    unload_module();
}

}  // namespace
}  // namespace selftest
