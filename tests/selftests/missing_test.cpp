// SPDX-License-Identifier: GPL-2.0-or-later
// A program that has run once has its table the next time, or is counted with the cause.
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <list>

#include "harness/daemon.hpp"
#include "harness/library.hpp"
#include "harness/mount.hpp"
#include "harness/stalling_fs.hpp"

namespace selftest {
namespace {

class Missing : public SframectlTest {
protected:
    static bool is_served(const std::string& path) {
        const auto file = module_file(path);
        return file && file->source == SFRAME_SOURCE_SUPPLIED;
    }

    static void map_and_exit(const std::string& path, uid_t user) {
        in_child([&] {
            become_user(user);
            map_once(path);
        });
    }

    // It fails unless its stack is whole, which needs a table for it.
    static int run_stock(const std::string& path) { return run({path, "qsort"}).status; }

    const std::string program = read_file(subject("stock"));
    const std::string library = read_file(subject("hop-small.so"));
    const TempDir directory;
};

TEST_F(Missing, BriefProgramOnADiskWhileTheDaemonIsStarved) {
    if (!exists("/dev/loop-control") || !exists("/sys/fs/ext4")) {
        GTEST_SKIP() << "the kernel lacks loop devices, or a built-in ext4";
    }
    const TempDir disk;
    const Outcome made = shell("set -e; cd " + directory.path() +
                               "; truncate -s 16M image; mke2fs -F image; "
                               "mount -t ext4 -o loop image " +
                               disk.path());
    ASSERT_EQ(made.status, 0) << made.output;
    const std::string path = write_aged(disk / "program", program);
    const std::string unmounted = write_aged(disk / "unmounted", program);
    sync();

    const Daemon daemon;
    daemon.freeze();
    EXPECT_EQ(run_stock(path), 1);
    sleep(4);
    drop_caches();
    daemon.thaw();
    settle_module();
    EXPECT_EQ(run_stock(path), 0);

    daemon.freeze();
    EXPECT_EQ(run_stock(unmounted), 1);
    EXPECT_EQ(umount(disk.path().c_str()), 0) << strerror(errno);
    const std::uint64_t gone = module_status().given_up[SFRAME_GIVEN_UP_GONE];
    daemon.thaw();
    settle_module();
    EXPECT_EQ(module_status().given_up[SFRAME_GIVEN_UP_GONE], gone + 1);
}

// The clock is set back, so that the program's ctime has not passed when it first runs.
TEST_F(Missing, ProgramThatRanInTheTickInWhichItWasWritten) {
    const Daemon daemon;
    const std::string path = directory / "program";
    write_file(path, program);
    struct stat status {};
    check(stat(path.c_str(), &status), path);
    const timespec earlier{status.st_ctim.tv_sec - 1, 900'000'000};
    check(clock_settime(CLOCK_REALTIME, &earlier), "clock_settime");
    map_once(path);
    settle_module();
    daemon.freeze();
    EXPECT_EQ(run_stock(path), 0);
}

// More than any queue that the kernel might keep. The daemon serves a few, to save time.
TEST_F(Missing, ThousandsOfNewFilesAllWaitForTheDaemon) {
    const int count = setting("SFRAME_NEW_FILES", 600);
    const Daemon daemon;
    daemon.freeze();
    for (int i = 0; i < count; i++) {
        write_file(directory / std::to_string(i), library);
    }
    let_files_age();
    const sframe_status before = module_status();
    in_child([&] {
        become_user(nobody);
        for (int i = 0; i < count; i++) {
            map_once(directory / std::to_string(i));
        }
    });
    const std::string of_root = write_aged(directory / "root.so", library);
    map_once(of_root);
    drop_caches();
    EXPECT_EQ(module_status().pending_requests, before.pending_requests + count + 1);

    daemon.thaw();
    EXPECT_TRUE(eventually([&] { return is_served(of_root); }));
    daemon.freeze();
    const auto served_or_pending = [&] {
        return module_status().pending_requests +
               std::ranges::count_if(module_files(), [&](const sframe_file_info& file) {
                   return file.source == SFRAME_SOURCE_SUPPLIED &&
                          std::string_view(file.path).starts_with(directory.path());
               });
    };
    EXPECT_EQ(served_or_pending(), count + 1);
    EXPECT_GT(module_status().pending_requests, count / 2) << "one user has held up another";
}

TEST_F(Missing, FileThatALimitEvictsWhileItWaitsIsCounted) {
    const Daemon daemon;
    daemon.freeze();
    const sframe_status before = module_status();
    map_and_exit(write_aged(directory / "first.so", library), nobody - 2);
    set_parameter("max_user_bytes", 1);
    map_and_exit(write_aged(directory / "second.so", library), nobody - 2);
    set_parameter("max_user_bytes", before.max_user_bytes);
    EXPECT_EQ(module_status().given_up[SFRAME_GIVEN_UP_EVICTED],
              before.given_up[SFRAME_GIVEN_UP_EVICTED] + 1);
    EXPECT_THAT(run({"sframectl", "status"}).output,
                testing::ContainsRegex("Given up .*evicted at a memory limit"));
}

TEST_F(Missing, FileThatALimitKeptOutIsFoundOnceThereIsRoom) {
    const Daemon daemon;
    const std::string path = write_aged(directory / "library.so", library);
    const std::uint64_t limit = module_status().max_user_bytes;
    set_parameter("max_user_bytes", 1);
    const Child user([&] {
        become_user(nobody);
        const Mapping mapping(path);
        raise(SIGSTOP);
    });
    user.wait_until_stopped();
    EXPECT_FALSE(module_file(path));
    set_parameter("max_user_bytes", limit);
    EXPECT_TRUE(eventually([&] { return is_served(path); }));
}

TEST_F(Missing, SecondUserPaysIfTheFirstIsAtTheirLimit) {
    constexpr uid_t first_user = nobody - 3;
    constexpr uid_t second_user = nobody - 4;
    constexpr std::uint64_t limit = 64 << 10;
    const Daemon daemon;
    const std::string path = write_aged(directory / "library.so", library);
    const std::string own = read_file(subject("hop-complete.so"));
    std::vector<std::string> paths{path};
    while (paths.size() < limit / 1024) {
        write_file(paths.emplace_back(directory / std::to_string(paths.size())), own);
    }
    let_files_age();
    daemon.freeze();
    const std::uint64_t old_limit = module_status().max_user_bytes;
    set_parameter("max_user_bytes", limit);
    const Child first([&] {
        become_user(first_user);
        const std::list<Mapping> mappings(paths.begin(), paths.end());
        raise(SIGSTOP);
    });
    first.wait_until_stopped();
    map_and_exit(path, second_user);
    daemon.thaw();
    EXPECT_TRUE(eventually([&] { return is_served(path); }));
    EXPECT_EQ(module_file(path).value().uid, second_user);
    set_parameter("max_user_bytes", old_limit);
}

TEST_F(Missing, AddedTableNoLongerCountsAgainstTheUser) {
    const std::string path = write_aged(directory / "library.so", library);
    {
        const Daemon daemon;
        map_and_exit(path, nobody);
        settle_module();
    }
    ASSERT_TRUE(is_served(path));
    ASSERT_EQ(run({"sframectl", "add", path}).status, 0);
    const std::uint64_t limit = module_status().max_user_bytes;
    set_parameter("max_user_bytes", 1);
    map_and_exit(write_aged(directory / "other.so", library), nobody);
    set_parameter("max_user_bytes", limit);
    EXPECT_TRUE(is_served(path));
}

TEST_F(Missing, RunningProgramWhoseTimesOrModeChanged) {
    for (const char* name : {"lower", "upper", "work"}) {
        check(mkdir((directory / name).c_str(), ACCESSPERMS), name);
    }
    write_aged(directory / "lower/program", program);
    const Mount overlay("overlay", "lowerdir=" + directory / "lower" + ",upperdir=" +
                                       directory / "upper" + ",workdir=" + directory / "work");
    std::list<Child> children;
    for (const auto& [change, path] : {std::pair{"chmod 555 ", overlay / "program"},
                                       {"chmod 555 ", write_aged(directory / "chmod", program)},
                                       {"touch ", write_aged(directory / "touch", program)}}) {
        children.emplace_back(std::vector<std::string>{path, "--stop", "qsort"});
        children.back().wait_until_stopped();
        ASSERT_EQ(shell(change + path).status, 0);
    }
    const Daemon daemon;
    for (Child& child : children) {
        EXPECT_EQ(child.stop(SIGCONT), 0);
    }
}

TEST_F(Missing, BriefFileOnAServerIsCountedAndServedWhenItStaysMapped) {
    const Daemon daemon;
    const StallingFs files(read_file(large_library(false)));
    const std::uint64_t gone = module_status().given_up[SFRAME_GIVEN_UP_GONE];
    daemon.freeze();
    map_once(files.file(0));
    daemon.thaw();
    settle_module();
    EXPECT_EQ(module_status().given_up[SFRAME_GIVEN_UP_GONE], gone + 1);
    const Mapping mapping(files.file(0));
    settle_module();
    EXPECT_TRUE(is_served(files.file(0)));
}

}  // namespace
}  // namespace selftest
