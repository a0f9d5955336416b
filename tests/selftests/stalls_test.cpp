// SPDX-License-Identifier: GPL-2.0-or-later
// A read that blocks holds an update half way, so these races happen on every run.
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <atomic>
#include <csignal>
#include <list>
#include <thread>

#include "harness/library.hpp"
#include "harness/module.hpp"
#include "harness/stalling_fs.hpp"

namespace selftest {
namespace {

constexpr std::size_t slot_bytes = 64 << 10;
constexpr int workers_for_a_user = 64;

class Stalls : public ModuleTest {
protected:
    void SetUp() override {
        ModuleTest::SetUp();
        if (!IsSkipped()) {
            // This loads libgcc, whose update could otherwise mend what a test is looking for.
            ASSERT_EQ(library.difference(), "");
            stuck.emplace(read_file(path));
            stuck->stall(FUSE_READ);
        }
    }

    void await_readers(std::size_t count) const {
        EXPECT_TRUE(eventually([&] { return stuck->waiting().size() >= count; }));
    }

    // Runs `meanwhile` while another thread's mmap waits for the file system.
    void map_slowly(char* address, std::size_t size, const std::function<void()>& meanwhile) {
        const std::jthread mapper([&] { slow.emplace(stuck->file(0), address, size); });
        await_readers(1);
        meanwhile();
        stuck->resume();
    }

    // A stopped process with these files mapped. The module must not be loaded.
    void start_holder(uid_t user, int first_file, int count) {
        holders.emplace_back([&] {
            become_user(user);
            std::list<Mapping> mappings;
            for (int number = first_file; number < first_file + count; number++) {
                mappings.emplace_back(stuck->file(number));
            }
            raise(SIGSTOP);
        });
        holders.back().wait_until_stopped();
    }

    void hang_workers_of(uid_t user) {
        unload_module();
        for (int number = 0; number < workers_for_a_user; number++) {
            start_holder(user, number, 1);
        }
        insert_module();
        await_readers(workers_for_a_user);
    }

    int stuck_files_known(int count) const {
        int known = 0;
        for (int number = 0; number < count; number++) {
            known += module_file(stuck->file(number)).has_value() ? 1 : 0;
        }
        return known;
    }

    const std::string path = subject("v1/hop.so");
    const Library library{path};
    std::optional<StallingFs> stuck;
    std::optional<Mapping> slow;
    std::list<Child> holders;
};

TEST_F(Stalls, HoldUpNoOtherProcess) {
    Child victim([&] { map_once(stuck->file(0)); });
    await_readers(1);

    const sframe::Fd unseen = memfd_with(read_file(path));
    EXPECT_EQ(Library(path_of_fd(unseen)).difference(), "");
    EXPECT_EQ(run({subject("v1/shapes"), "fork"}).status, 0);
    EXPECT_GE(module_status().pending_updates, 1);
    stuck->resume();
    EXPECT_EQ(victim.wait(), 0);
}

TEST_F(Stalls, OneUserHoldsUpNeitherInsmodNorRootsTables) {
    unload_module();
    for (int number = 0; number <= workers_for_a_user; number++) {
        start_holder(nobody, number, 1);
    }
    // The scan reaches this process last.
    Child of_root([&] {
        raise(SIGSTOP);
        EXPECT_TRUE(eventually([&] { return library.difference().empty(); }));
    });
    of_root.wait_until_stopped();
    insert_module();
    await_readers(workers_for_a_user);
    EXPECT_EQ(library.difference(), "");
    EXPECT_EQ(of_root.stop(SIGCONT), 0);
    EXPECT_EQ(stuck->waiting().size(), workers_for_a_user);
    stuck->resume();
    settle_module();
}

TEST_F(Stalls, OneUserKeepsNoSharedFileFromOthers) {
    hang_workers_of(nobody);
    const std::string large = large_library(true);
    in_child([&] {
        become_user(nobody);
        map_once(large);
    });
    const Mapping mapping(large);
    EXPECT_TRUE(eventually([&] { return has_table(large); }));
    stuck->resume();
    settle_module();
}

TEST_F(Stalls, HoldsDoNotPileUpBehindOneUsersWorkers) {
    constexpr int max_ending = 1024;
    const std::string other = subject("hop-large.so");
    // Each time that the file becomes pending it gets a hold, which dropping it gives up.
    const auto becomes_pending = [&](const sframe::Fd& device) {
        map_once(other);
        bool is_pending = false;
        for (sframe_file_info file{}; ioctl(device.get(), SFRAME_IOC_NEXT_NEWS, &file) == 0;) {
            sframe_drop drop{file.id, 0};
            check(ioctl(device.get(), SFRAME_IOC_DROP, &drop), "SFRAME_IOC_DROP");
            is_pending |= file.path == other;
        }
        return is_pending;
    };
    // It changes its user before insmod. If root's worker read it, root would pay for a hold.
    Child user([&] {
        check(setresuid(nobody, 0, 0), "setresuid");
        raise(SIGSTOP);
        const sframe::Fd device = open_device();
        check(ioctl(device.get(), SFRAME_IOC_ATTACH), "SFRAME_IOC_ATTACH");
        int holds = 0;
        while (holds <= max_ending && becomes_pending(device)) {
            holds++;
        }
        EXPECT_GT(holds, max_ending / 2);
        EXPECT_LE(holds, max_ending);
        EXPECT_GT(module_status().lost_updates, 0);

        check(setresuid(0, 0, 0), "setresuid");
        EXPECT_TRUE(becomes_pending(device));
    });
    user.wait_until_stopped();
    hang_workers_of(nobody);
    EXPECT_EQ(user.stop(SIGCONT), 0);
    stuck->resume();
    settle_module();
}

TEST_F(Stalls, DaemonsCallDoesNotWaitForAPrivateMount) {
    StallingFs own(read_file(path), "user_id=65534,group_id=65534");
    own.stall(FUSE_READ);
    char* const address = reserve_addresses(slot_bytes);
    Child user([&] {
        become_user(nobody);
        const sframe::Fd file(check(open(own.file(0).c_str(), O_RDONLY), "open"));
        EXPECT_EQ(mmap(address, 1, PROT_READ, MAP_PRIVATE | MAP_FIXED, file.get(), 0), address);
        raise(SIGSTOP);
    });
    user.wait_until_stopped();
    std::atomic<bool> has_returned = false;
    const std::jthread daemon([&] {
        EXPECT_FALSE(stand_in_at(address, user.pid()));
        has_returned = true;
    });
    EXPECT_TRUE(eventually([&] { return has_returned || !own.waiting().empty(); }));
    EXPECT_TRUE(own.waiting().empty());
    own.resume();
}

TEST_F(Stalls, LoadingStopsOnceTheProcessIsDead) {
    constexpr int count = 8;
    unload_module();
    start_holder(0, 0, count);
    insert_module();
    await_readers(1);
    holders.clear();
    stuck->resume();
    settle_module();
    EXPECT_EQ(stuck_files_known(count), 0);
}

TEST_F(Stalls, ModuleStaysUntilTheReadEnds) {
    map_slowly(nullptr, 0, [] {
        EXPECT_EQ(syscall(SYS_delete_module, SFRAME_DEVICE_NAME, O_NONBLOCK), -1);
        EXPECT_EQ(errno, EWOULDBLOCK);
    });
    EXPECT_EQ(library.difference_in_copy(slow->address()), "");
    unload_module();
}

// The task blocks before the module's part has begun.
TEST_F(Stalls, RmmodIsRefusedWhileAnUpdateIsStuck) {
    const std::jthread mapper([&] {
        const sframe::Fd file(check(open(stuck->file(0).c_str(), O_RDONLY), "open"));
        munmap(mmap(nullptr, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_POPULATE, file.get(), 0),
               1);
    });
    await_readers(1);
    const std::string references = "/sys/module/" SFRAME_DEVICE_NAME "/refcnt";
    EXPECT_TRUE(eventually([&] { return read_file(references) == "1\n"; }));
    stuck->resume();
    EXPECT_TRUE(eventually([&] { return read_file(references) == "0\n"; }));
}

TEST_F(Stalls, ChildForkedMeanwhileGetsTheTable) {
    char* address = reserve_addresses(slot_bytes);
    std::optional<Child> child;
    map_slowly(address, 0, [&] {
        child.emplace([&] {
            raise(SIGSTOP);
            EXPECT_EQ(library.difference_in_copy(address), "");
        });
        child->wait_until_stopped();
    });
    settle_module();
    EXPECT_EQ(child->stop(SIGCONT), 0);
}

TEST_F(Stalls, MappingReplacedMeanwhileKeepsTheNewTable) {
    const std::string other = subject("hop-large.so");
    const Library other_library(other);
    char* address = reserve_addresses(slot_bytes);
    std::optional<Mapping> replacement;
    map_slowly(address, 0, [&] { replacement.emplace(other, address); });
    EXPECT_EQ(other_library.difference_in_copy(address), "");
}

// Both mappings of the memfd have one open file, so that alone does not tell them apart.
TEST_F(Stalls, MemfdRewrittenMeanwhileKeepsTheNewTable) {
    const std::string other = subject("hop-large.so");
    const Library other_library(other);
    const std::string new_content = read_file(other);
    const sframe::Fd memfd = memfd_with(read_file(path));
    // Below all other code, so that the worker lists the memfd and then meets the stall.
    char* const address = reinterpret_cast<char*>(1 << 28);
    const auto map_memfd = [&] {
        EXPECT_EQ(mmap(address, slot_bytes, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED,
                       memfd.get(), 0),
                  address);
    };
    unload_module();
    map_memfd();
    slow.emplace(stuck->file(0), address + slot_bytes);
    insert_module();
    await_readers(1);

    check(pwrite(memfd.get(), new_content.data(), new_content.size(), 0), "pwrite");
    map_memfd();
    stuck->resume();
    settle_module();
    EXPECT_EQ(other_library.difference_in_copy(address), "");
    munmap(address, slot_bytes);
}

// With the larger number, the list is also swept.
TEST_F(Stalls, MappingSplitMeanwhileLosesNoPart) {
    for (const int count : {10, 80}) {
        const std::uint64_t lost_before = module_status().lost_updates;
        char* range = reserve_addresses((count + 1) * slot_bytes);
        std::list<Mapping> inside;
        stuck->stall(FUSE_READ);
        map_slowly(range, (count + 1) * slot_bytes, [&] {
            for (int slot = 1; slot <= count; slot++) {
                inside.emplace_back(path, range + slot * slot_bytes);
            }
        });
        EXPECT_EQ(module_status().lost_updates, lost_before) << count;
        EXPECT_EQ(library.difference_in_copy(range), "") << count;
        EXPECT_EQ(library.difference_in_copy(inside.back().address()), "") << count;
        EXPECT_EQ(library.difference(), "") << count;
        slow.reset();
    }
}

}  // namespace
}  // namespace selftest
