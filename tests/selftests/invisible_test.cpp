// SPDX-License-Identifier: GPL-2.0-or-later
// No program can tell that the module and the daemon have read its files.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/fanotify.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <chrono>
#include <thread>

#include "harness/daemon.hpp"
#include "harness/library.hpp"
#include "harness/mount.hpp"

namespace selftest {
namespace {

constexpr int rounds = 20;

class Invisible : public SframectlTest {
protected:
    std::string new_library(const std::string& name = "library.so") const {
        return write_aged(directory / name, read_file(subject("hop-small.so")));
    }

    static sframe::Fd open_file(const std::string& path, int flags = O_RDONLY) {
        return sframe::Fd(check(open(path.c_str(), flags | O_CLOEXEC), path));
    }

    static void* map_as_code(const sframe::Fd& file) {
        void* code = mmap(nullptr, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, file.get(), 0);
        check(code == MAP_FAILED ? -1 : 0, "mmap");
        return code;
    }

    static bool has_event(const sframe::Fd& listener) {
        std::string buffer(BUFSIZ, '\0');
        return read(listener.get(), buffer.data(), buffer.size()) > 0;
    }

    static bool is_served(const std::string& path) {
        return module_file(path).value().source == SFRAME_SOURCE_SUPPLIED;
    }

    const TempDir directory;
};

TEST_F(Invisible, WriteLeaseSurvives) {
    const std::string path = new_library();
    const Daemon daemon;
    in_child([&] {
        const sframe::Fd file = open_file(path);
        check(fcntl(file.get(), F_SETLEASE, F_WRLCK), "F_SETLEASE");
        map_as_code(file);
        settle_module();
        EXPECT_EQ(fcntl(file.get(), F_GETLEASE), F_WRLCK);
    });
    EXPECT_TRUE(is_served(path));
}

TEST_F(Invisible, LeaseCanBeTakenWhileTheDaemonReads) {
    const std::string path = new_library();
    const Daemon daemon;
    daemon.freeze();
    in_child([&] {
        const sframe::Fd file = open_file(path);
        map_as_code(file);
        check(fcntl(file.get(), F_SETLEASE, F_WRLCK), "F_SETLEASE");
        daemon.thaw();
        settle_module();
        EXPECT_EQ(fcntl(file.get(), F_GETLEASE), F_WRLCK);
    });
}

TEST_F(Invisible, LocksAndWriteAccessEndAtTheClose) {
    const std::string program = write_aged(directory / "program", read_file(subject("spin")));
    const Daemon daemon;
    daemon.freeze();
    munmap(map_as_code(open_file(program, O_RDWR)), 1);
    EXPECT_EQ(run({program, "0"}).status, 0);

    const std::string path = new_library();
    for (int round = 0; round < 2; round++) {
        const sframe::Fd file = open_file(path);
        EXPECT_EQ(flock(file.get(), LOCK_EX | LOCK_NB), 0);
        munmap(map_as_code(file), 1);
    }
}

TEST_F(Invisible, NoPermissionIsAskedOfFanotify) {
    const std::string path =
        write_aged(directory / "own.so", read_file(subject("hop-incomplete.so")));
    const Daemon daemon;
    const sframe::Fd listener(
        check(fanotify_init(FAN_CLASS_CONTENT | FAN_NONBLOCK | FAN_CLOEXEC, O_RDONLY), "fanotify"));
    const auto mark = [&](unsigned how, std::uint64_t events) {
        check(fanotify_mark(listener.get(), how, events, AT_FDCWD, path.c_str()), "fanotify_mark");
    };
    // Newer kernels decide at the open whether reads will need permission.
    mark(FAN_MARK_ADD, FAN_ACCESS_PERM);
    const sframe::Fd file = open_file(path);
    mark(FAN_MARK_ADD, FAN_OPEN_PERM | FAN_OPEN | FAN_ACCESS | FAN_CLOSE);
    const Child mapper([&] {
        map_as_code(file);
        pause();
    });
    EXPECT_TRUE(eventually([&] { return module_file(path) && is_served(path); }));
    settle_module();
    EXPECT_FALSE(has_event(listener));
}

TEST_F(Invisible, NoInotifyEventAndNoNewAtime) {
    const Mount tmpfs("tmpfs");
    check(mount(nullptr, tmpfs.path().c_str(), nullptr, MS_REMOUNT | MS_STRICTATIME, nullptr),
          "remount");
    const std::string path = write_aged(tmpfs / "own.so", read_file(subject("hop-incomplete.so")));
    unload_module();
    const Mapping mapping(path);
    const std::array<timespec, 2> long_ago{{{1, 0}, {0, UTIME_OMIT}}};
    check(utimensat(AT_FDCWD, path.c_str(), long_ago.data(), 0), "utimensat");
    const sframe::Fd listener(check(inotify_init1(IN_NONBLOCK | IN_CLOEXEC), "inotify_init"));
    check(inotify_add_watch(listener.get(), path.c_str(), IN_ALL_EVENTS), "inotify_add_watch");
    let_files_age();

    load_module();
    const Daemon daemon;
    EXPECT_TRUE(is_served(path));
    EXPECT_FALSE(has_event(listener));
    struct stat status {};
    check(stat(path.c_str(), &status), path);
    EXPECT_EQ(status.st_atime, 1);
}

TEST_F(Invisible, LockThatIsTakenAfterTheMappingEndsAtTheClose) {
    const Daemon daemon;
    for (int round = 0; round < rounds; round++) {
        if (round == rounds / 2) {
            daemon.freeze();
        }
        const std::string path = new_library(std::to_string(round));
        {
            const sframe::Fd file = open_file(path);
            void* code = map_as_code(file);
            check(flock(file.get(), LOCK_EX), "flock");
            munmap(code, 1);
        }
        EXPECT_EQ(flock(open_file(path).get(), LOCK_EX | LOCK_NB), 0) << round;
    }
}

TEST_F(Invisible, UmountWorksRightAfterAProgramHasRun) {
    const std::string content = read_file(subject("spin"));
    const Daemon daemon;
    const std::uint64_t gone = module_status().given_up[SFRAME_GIVEN_UP_GONE];
    for (int round = 0; round < rounds; round++) {
        if (round == rounds / 2) {
            daemon.freeze();
        }
        const Mount tmpfs("tmpfs");
        EXPECT_EQ(run({write_aged(tmpfs / "program", content), "0"}).status, 0);
        EXPECT_EQ(umount(tmpfs.path().c_str()), 0) << round << ": " << strerror(errno);
    }
    daemon.thaw();
    settle_module();
    EXPECT_GE(module_status().given_up[SFRAME_GIVEN_UP_GONE], gone + rounds / 2);
}

}  // namespace
}  // namespace selftest
