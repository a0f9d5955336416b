// SPDX-License-Identifier: GPL-2.0-or-later
// The calls that supply tables, made directly, and wrongly.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <list>
#include <set>
#include <thread>

#include "harness/library.hpp"
#include "harness/module.hpp"
#include "harness/mount.hpp"
#include "harness/own_table.hpp"

namespace selftest {
namespace {

constexpr int queued_for_a_user = 64;

struct stat status_of(const std::string& path) {
    struct stat status {};
    check(stat(path.c_str(), &status), path);
    return status;
}

class Requests : public ModuleTest {
protected:
    void SetUp() override {
        ModuleTest::SetUp();
        if (!IsSkipped()) {
            device = open_device();
        }
    }

    // The call's errno, or 0.
    int call(unsigned long command, void* argument = nullptr) const {
        return ioctl(device.get(), command, argument) == 0 ? 0 : errno;
    }

    // Declines every request, and returns the ids of their files.
    std::set<std::uint64_t> decline_all() const {
        std::set<std::uint64_t> ids;
        EXPECT_TRUE(eventually([&] {
            for (sframe_request request{}; call(SFRAME_IOC_NEXT_REQUEST, &request) == 0;) {
                close(request.fd);
                ids.insert(request.file_id);
                sframe_supply nothing{};
                nothing.cookie = request.cookie;
                EXPECT_EQ(call(SFRAME_IOC_SUPPLY, &nothing), 0);
            }
            const sframe_status status = module_status();
            return status.pending_updates == 0 && status.pending_requests == 0;
        }));
        return ids;
    }

    void become_daemon() const {
        ASSERT_EQ(call(SFRAME_IOC_ATTACH), 0);
        decline_all();
    }

    // An answer to a new request for what is at `code`.
    sframe_supply answer_for(const void* code) const {
        sframe_request request{};
        request.address = reinterpret_cast<std::uintptr_t>(code);
        EXPECT_EQ(call(SFRAME_IOC_REQUEST_AT, &request), 0);
        close(request.fd);
        return own_table_of(content, request.cookie);
    }

    std::string new_library(const std::string& path) const { return write_aged(path, content); }

    std::vector<std::string> new_libraries(int count) const {
        std::vector<std::string> paths;
        for (int i = 0; i < count; i++) {
            paths.push_back(directory / std::to_string(i));
            write_file(paths.back(), content);
        }
        let_files_age();
        return paths;
    }

    const std::string content = read_file(subject("v1/hop.so"));
    const TempDir directory;
    sframe::Fd device;
};

// The process's mappings stay as they are, so each CPU has the old table's rules under the same
// keys.
TEST_F(Requests, ANewTableTakesThePlaceOfCachedRules) {
    const Library library(new_library(directory / "library.so"));
    const auto right_stacks = [&] {
        unsigned int right = 0;
        for (unsigned int cpu = 0; cpu < 2; cpu++) {
            std::jthread([&] {
                pin_to(cpu % std::thread::hardware_concurrency());
                right += library.difference().empty();
            }).join();
        }
        return right;
    };
    const auto* code = reinterpret_cast<const void*>(library.hop());
    // The first backtrace(3) maps a library.
    EXPECT_EQ(library.difference(), "");
    EXPECT_EQ(right_stacks(), 2);
    replace_table(code, with_wrong_rows(content));
    EXPECT_EQ(right_stacks(), 0);
    replace_table(code, content);
    EXPECT_EQ(right_stacks(), 2);
}

TEST_F(Requests, OneUserCannotFillTheQueueAndIsServedInTheEnd) {
    const std::vector<std::string> paths = new_libraries(queued_for_a_user + 6);
    const std::string of_root = new_library(directory / "root.so");
    become_daemon();
    const Child user([&] {
        become_user(nobody);
        const std::list<Mapping> mappings(paths.begin(), paths.end());
        raise(SIGSTOP);
    });
    user.wait_until_stopped();
    EXPECT_EQ(module_status().pending_requests, queued_for_a_user);
    const Mapping mapping(of_root);
    EXPECT_EQ(module_status().pending_requests, queued_for_a_user + 1);

    const std::set<std::uint64_t> ids = decline_all();
    EXPECT_EQ(ids.size(), paths.size() + 1);
    EXPECT_THAT(ids, testing::Contains(module_file(paths.back()).value().id));
}

TEST_F(Requests, ChildAsksForWhatItsDeadParentFoundNoRoomFor) {
    const std::vector<std::string> paths = new_libraries(queued_for_a_user + 6);
    become_daemon();
    in_child([&] {
        check(prctl(PR_SET_CHILD_SUBREAPER, 1), "prctl");
        in_child([&] {
            become_user(nobody);
            const std::list<Mapping> mappings(paths.begin(), paths.end());
            if (check(fork(), "fork") == 0) {
                raise(SIGSTOP);
            }
        });
        const pid_t orphan = check(waitpid(-1, nullptr, WUNTRACED), "waitpid");
        EXPECT_EQ(decline_all().size(), paths.size());
        kill(orphan, SIGKILL);
        waitpid(orphan, nullptr, 0);
    });
}

// The first user to map a file then maps so many others that its table does not fit their limit.
class FirstUserAtTheLimit : public Requests {
protected:
    void start_first_user(const std::function<void()>& when_continued) {
        paths = new_libraries(queued_for_a_user);
        become_daemon();
        first_user.emplace([&] {
            check(setresuid(nobody, nobody, 0), "setresuid");
            const std::list<Mapping> mappings(paths.begin(), paths.end());
            raise(SIGSTOP);
            when_continued();
            raise(SIGSTOP);
        });
        first_user->wait_until_stopped();
        old_limit = module_status().max_user_bytes;
        set_parameter("max_user_bytes", 32 << 10);
    }

    void TearDown() override {
        if (old_limit) {
            set_parameter("max_user_bytes", old_limit);
        }
    }

    // Supplies the first file's table, and returns the verdict.
    std::uint32_t answer_next() const {
        sframe_request request{};
        EXPECT_EQ(call(SFRAME_IOC_NEXT_REQUEST, &request), 0);
        close(request.fd);
        EXPECT_EQ(request.file_id, module_file(paths[0]).value().id);
        sframe_supply supply = own_table_of(content, request.cookie);
        EXPECT_EQ(call(SFRAME_IOC_SUPPLY, &supply), 0);
        return supply.error;
    }

    static constexpr uid_t second_uid = nobody - 1;
    std::vector<std::string> paths;
    std::optional<Child> first_user;
    std::uint64_t old_limit = 0;
};

TEST_F(FirstUserAtTheLimit, AnotherWhoWaitsIsCharged) {
    start_first_user([] {});
    const Child second_user([&] {
        become_user(second_uid);
        const Mapping mapping(paths[0]);
        raise(SIGSTOP);
    });
    second_user.wait_until_stopped();
    EXPECT_EQ(answer_next(), SFRAME_ERR_OK);
    EXPECT_EQ(module_file(paths[0]).value().source, SFRAME_SOURCE_SUPPLIED);
    EXPECT_EQ(module_file(paths[0]).value().uid, second_uid);
}

TEST_F(FirstUserAtTheLimit, IsNotAskedForAgainUntilItCouldFit) {
    start_first_user([&] { map_once(paths[0]); });
    EXPECT_EQ(answer_next(), SFRAME_ERR_USER_LIMIT);
    decline_all();
    check(kill(first_user->pid(), SIGCONT), "kill");
    first_user->wait_until_stopped();
    EXPECT_EQ(module_status().pending_requests, 0);
    map_once(paths[0]);
    EXPECT_EQ(module_status().pending_requests, 1);
}

// After an update that failed, all of the process's mappings are looked at again.
TEST_F(FirstUserAtTheLimit, AnotherWhoIsFoundLaterAsksAgain) {
    start_first_user([] {
        const Mapping past_the_limit(subject("spin"));
        check(setresuid(0, 0, 0), "setresuid");
        become_user(second_uid);
        const Mapping within_the_limit(subject("spin"));
    });
    map_once(subject("spin"));
    EXPECT_EQ(answer_next(), SFRAME_ERR_USER_LIMIT);
    decline_all();
    check(kill(first_user->pid(), SIGCONT), "kill");
    first_user->wait_until_stopped();
    ASSERT_TRUE(eventually([] { return module_status().pending_updates == 0; }));
    ASSERT_EQ(module_status().pending_requests, 1);
    EXPECT_EQ(answer_next(), SFRAME_ERR_OK);
}

TEST_F(Requests, UmountWorksOnceTheDaemonIsGone) {
    const Mount tmpfs("tmpfs");
    become_daemon();
    std::list<Mapping> mappings;
    mappings.emplace_back(new_library(tmpfs / "taken.so"));
    mappings.emplace_back(new_library(tmpfs / "queued.so"));
    sframe_request request{};
    ASSERT_EQ(call(SFRAME_IOC_NEXT_REQUEST, &request), 0);
    close(request.fd);
    EXPECT_EQ(module_status().pending_requests, 2);

    mappings.clear();
    device.reset();
    EXPECT_EQ(module_status().pending_requests, 0);
    EXPECT_EQ(umount(tmpfs.path().c_str()), 0) << strerror(errno);
}

TEST_F(Requests, AnswerForAFileThatHasChangedIsRefused) {
    const std::string path = new_library(directory / "changed.so");
    const Mapping mapping(path);
    sframe_supply supply = answer_for(mapping.address());
    write_file(path, read_file(subject("hop-large.so")));
    EXPECT_EQ(call(SFRAME_IOC_SUPPLY, &supply), 0);
    EXPECT_EQ(supply.error, SFRAME_ERR_CHANGED);
    EXPECT_EQ(module_file(path).value().source, SFRAME_SOURCE_FILE);
}

TEST_F(Requests, BadAnswersLeaveTheTableThatWasThere) {
    const std::string path = new_library(directory / "kept.so");
    const Library library(path);
    const auto* code = reinterpret_cast<const void*>(library.hop());

    sframe_supply shifted = answer_for(code);
    shifted.data++;
    EXPECT_EQ(call(SFRAME_IOC_SUPPLY, &shifted), 0);
    EXPECT_EQ(shifted.error, SFRAME_ERR_MAGIC);

    sframe_supply huge = answer_for(code);
    huge.size = UINT64_MAX;
    EXPECT_EQ(call(SFRAME_IOC_SUPPLY, &huge), 0);
    EXPECT_EQ(huge.error, SFRAME_ERR_TOO_LARGE);

    sframe_supply unreadable = answer_for(code);
    unreadable.data = 0;
    EXPECT_EQ(call(SFRAME_IOC_SUPPLY, &unreadable), EFAULT);

    EXPECT_EQ(module_status().pending_requests, 0);
    EXPECT_EQ(module_file(path).value().source, SFRAME_SOURCE_FILE);
    EXPECT_EQ(library.difference(), "");
}

TEST_F(Requests, CookieWorksOnceAndOnItsOwnDescriptor) {
    const Mapping mapping(new_library(directory / "once.so"));
    sframe_supply supply = answer_for(mapping.address());
    EXPECT_EQ(ioctl(open_device().get(), SFRAME_IOC_SUPPLY, &supply), -1);
    EXPECT_EQ(call(SFRAME_IOC_SUPPLY, &supply), 0);
    EXPECT_EQ(supply.error, SFRAME_ERR_OK);
    EXPECT_EQ(call(SFRAME_IOC_SUPPLY, &supply), ENOENT);
}

TEST_F(Requests, BadArgumentsAreRefused) {
    for (const unsigned long command : std::initializer_list<unsigned long>{
             SFRAME_IOC_STATUS, SFRAME_IOC_FILE_INFO, SFRAME_IOC_NEXT_REQUEST,
             SFRAME_IOC_REQUEST_AT, SFRAME_IOC_SUPPLY}) {
        EXPECT_EQ(call(command, nullptr), EFAULT) << command;
    }
    sframe_request request{};
    EXPECT_EQ(call(SFRAME_IOC_NEXT_REQUEST, &request), EINVAL) << "it is not the daemon";
    request.address = reinterpret_cast<std::uintptr_t>(&request);
    EXPECT_EQ(call(SFRAME_IOC_REQUEST_AT, &request), ENOENT) << "the stack is no file";
    request.reserved[2] = 1;
    EXPECT_EQ(call(SFRAME_IOC_REQUEST_AT, &request), EINVAL);
    sframe_supply supply{};
    supply.reserved[1] = 1;
    EXPECT_EQ(call(SFRAME_IOC_SUPPLY, &supply), EINVAL);
    supply = {};
    supply.flags = ~SFRAME_SUPPLY_RETRY;
    EXPECT_EQ(call(SFRAME_IOC_SUPPLY, &supply), EINVAL);
    supply = {};
    supply.failure = SFRAME_ERR_MAGIC;
    EXPECT_EQ(call(SFRAME_IOC_SUPPLY, &supply), EINVAL);
}

TEST_F(Requests, FileThatSamplesLandInGoesFirst) {
    const std::vector<std::string> paths = new_libraries(8);
    const std::string hot = write_aged(directory / "hot.so", read_file(subject("hop-small.so")));
    become_daemon();
    const std::list<Mapping> mappings(paths.begin(), paths.end());
    const Library library(hot);
    const Sampler sampler(uprobe(hot, library.offset_of("hop_inner"), false));
    library.hop()([](void*) {}, nullptr);

    // One of any two can be taken in its order.
    std::set<std::uint64_t> first_two;
    for (sframe_request request{}; first_two.size() < 2; close(request.fd)) {
        ASSERT_EQ(call(SFRAME_IOC_NEXT_REQUEST, &request), 0);
        first_two.insert(request.file_id);
    }
    EXPECT_THAT(first_two, testing::Contains(module_file(hot).value().id));
}

class Loans : public Requests {
protected:
    void take_loan() {
        ASSERT_EQ(call(SFRAME_IOC_NEXT_LOAN, &request), 0);
        stand_in = sframe::Fd(request.fd);
    }

    // Empty if the read fails.
    std::string read_all() const {
        std::string bytes(2 * content.size(), '\0');
        bytes.resize(std::max<ssize_t>(pread(stand_in.get(), bytes.data(), bytes.size(), 0), 0));
        return bytes;
    }

    std::uint32_t supply_table() const {
        sframe_supply supply = own_table_of(content, request.cookie);
        EXPECT_EQ(call(SFRAME_IOC_SUPPLY, &supply), 0);
        return supply.error;
    }

    sframe_request request{};
    sframe::Fd stand_in;
};

TEST_F(Loans, StandInGivesTheFileUntilTheRequestEnds) {
    become_daemon();
    const Mapping mapping(new_library(directory / "lent.so"));
    take_loan();
    EXPECT_EQ(lseek(stand_in.get(), 0, SEEK_END), content.size());
    EXPECT_TRUE(read_all() == content);
    EXPECT_EQ(supply_table(), SFRAME_ERR_OK);
    settle_module();
    EXPECT_EQ(read_all(), "");
    EXPECT_EQ(errno, ESTALE);
}

TEST_F(Loans, LapseWhileTheClientHoldsThemAndReviveAtTheNextMapping) {
    const std::string path = new_library(directory / "lent.so");
    become_daemon();
    std::optional<Mapping> mapping(path);
    take_loan();
    mapping.reset();
    EXPECT_TRUE(eventually([&] { return read_all().empty(); }));
    mapping.emplace(path);
    EXPECT_TRUE(read_all() == content);
    EXPECT_EQ(supply_table(), SFRAME_ERR_GONE) << "a read has failed, so the table may be wrong";
}

TEST_F(Loans, PassToAnotherProcessThatMapsTheFile) {
    const std::string path = new_library(directory / "lent.so");
    const Mount other_way("tmpfs");
    check(mount(directory.path().c_str(), other_way.path().c_str(), nullptr, MS_BIND, nullptr),
          "mount");
    become_daemon();
    std::optional<Mapping> first(other_way / "lent.so");
    const Mapping second(path);
    take_loan();
    first.reset();
    EXPECT_TRUE(eventually([&] { return umount(other_way.path().c_str()) == 0; }));
    sleep(SFRAME_LOAN_SECONDS + 1);
    EXPECT_TRUE(read_all() == content);
}

TEST_F(Loans, OutlastOthersWhoMapTheFileUnderALock) {
    const std::string path = new_library(directory / "lent.so");
    become_daemon();
    const sframe::Fd locked(check(open(path.c_str(), O_RDONLY), path));
    check(flock(locked.get(), LOCK_SH), "flock");
    for (int i = 0; i < 40; i++) {
        EXPECT_NE(mmap(nullptr, 1, PROT_READ, MAP_PRIVATE, locked.get(), 0), MAP_FAILED);
    }
    const Mapping mapping(path);
    take_loan();
    sleep(SFRAME_LOAN_SECONDS + 1);
    EXPECT_TRUE(read_all() == content);
}

TEST_F(Loans, FileThatChangesIsNotRead) {
    const std::string path = new_library(directory / "lent.so");
    become_daemon();
    const Mapping mapping(path);
    take_loan();
    write_file(path, read_file(subject("hop-large.so")));
    EXPECT_EQ(read_all(), "");
    EXPECT_EQ(supply_table(), SFRAME_ERR_CHANGED);
}

// Any user can mount an overlay on a system library. On Linux 6.1 a mapping has the overlay's
// path, which after a copy-up leads to the user's own file.
class CopiedUp : public Requests {
protected:
    // Leaves one request queued for the real library, from a mapping through the overlay.
    std::string map_and_forge() {
        lower.emplace("tmpfs");
        upper.emplace("tmpfs");
        for (const char* name : {"upper", "work"}) {
            check(mkdir((*upper / name).c_str(), ACCESSPERMS), name);
        }
        constexpr int more_than_an_overlay_makes = 32;
        for (int i = 0; i < more_than_an_overlay_makes; i++) {
            write_file(*lower / std::to_string(i), "");
        }
        std::string real = new_library(*lower / "hop.so");
        const struct stat original = status_of(real);
        overlay.emplace("overlay", "lowerdir=" + lower->path() + ",upperdir=" + *upper / "upper" +
                                       ",workdir=" + *upper / "work");
        become_daemon();
        mapping.emplace(*overlay / "hop.so");

        // Each tmpfs numbers its inodes in sequence.
        for (ino_t last = 0; last + 1 < original.st_ino;) {
            const std::string filler = *upper / std::to_string(last);
            write_file(filler, "");
            last = status_of(filler).st_ino;
        }
        write_file(*overlay / "hop.so", read_file(subject("hop-large.so")));
        const std::array times{original.st_atim, original.st_mtim};
        check(utimensat(AT_FDCWD, (*overlay / "hop.so").c_str(), times.data(), 0), "utimensat");
        EXPECT_EQ(status_of(*upper / "upper/hop.so").st_ino, original.st_ino);
        return real;
    }

    // What the next request's descriptor holds.
    std::string read_next(sframe_request& request) const {
        EXPECT_EQ(call(SFRAME_IOC_NEXT_REQUEST, &request), 0);
        const sframe::Fd file(request.fd);
        return read_file(path_of_fd(file));
    }

    std::optional<Mount> lower;
    std::optional<Mount> upper;
    std::optional<Mount> overlay;
    std::optional<Mapping> mapping;
};

TEST_F(CopiedUp, FileCannotGiveItsTableToTheRealOne) {
    const std::string real = map_and_forge();
    sframe_request request{};
    const std::string handed_out = read_next(request);
    sframe_supply supply = own_table_of(handed_out, request.cookie);
    EXPECT_EQ(call(SFRAME_IOC_SUPPLY, &supply), 0);
    EXPECT_EQ(Library(real).difference(), "");
}

TEST_F(CopiedUp, FileCannotKeepTheDaemonFromTheRealOne) {
    const std::string real = map_and_forge();
    sframe_request request{};
    const bool saw_the_real_one = read_next(request) == content;
    sframe_supply nothing{};
    nothing.cookie = request.cookie;
    EXPECT_EQ(call(SFRAME_IOC_SUPPLY, &nothing), 0);
    for (const int protection : {PROT_READ, PROT_READ | PROT_EXEC}) {
        check(mprotect(mapping->address(), 1, protection), "mprotect");
    }
    EXPECT_EQ(module_status().pending_requests, 0);
    map_once(real);
    EXPECT_EQ(module_status().pending_requests, saw_the_real_one ? 0 : 1);
}

}  // namespace
}  // namespace selftest
