// SPDX-License-Identifier: GPL-2.0-or-later
// The calls that supply tables, made directly, and wrongly.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <csignal>
#include <list>
#include <thread>

#include "harness/library.hpp"
#include "harness/module.hpp"
#include "harness/mount.hpp"
#include "harness/own_table.hpp"

namespace selftest {
namespace {

class Calls : public ModuleTest {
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

    std::vector<sframe_file_info> take_news() const {
        EXPECT_TRUE(eventually([] { return module_status().pending_updates == 0; }));
        std::vector<sframe_file_info> files;
        for (sframe_file_info file{}; call(SFRAME_IOC_NEXT_NEWS, &file) == 0;) {
            files.push_back(file);
        }
        return files;
    }

    void drop(std::uint64_t id, bool is_final) const {
        sframe_drop dropped{id, is_final ? 1U : 0U};
        EXPECT_EQ(call(SFRAME_IOC_DROP, &dropped), 0);
    }

    void become_daemon() const {
        // The first backtrace(3) maps a library.
        EXPECT_EQ(Library(subject("v1/hop.so")).difference(), "");
        ASSERT_EQ(call(SFRAME_IOC_ATTACH), 0);
        for (const sframe_file_info& file : take_news()) {
            drop(file.id, true);
        }
    }

    // Of the one file of which there is news.
    sframe::Fd open_news() const {
        const std::vector<sframe_file_info> news = take_news();
        EXPECT_EQ(news.size(), 1);
        sframe_open opened{};
        opened.file.id = news.at(0).id;
        EXPECT_EQ(call(SFRAME_IOC_OPEN_PENDING, &opened), 0);
        return sframe::Fd(opened.fd);
    }

    // Empty if the read fails.
    std::string read_all(const sframe::Fd& stand_in) const {
        std::string bytes(2 * content.size(), '\0');
        bytes.resize(std::max<ssize_t>(pread(stand_in.get(), bytes.data(), bytes.size(), 0), 0));
        return bytes;
    }

    std::uint32_t verdict_of(sframe_answer answer) const {
        EXPECT_EQ(call(SFRAME_IOC_ANSWER, &answer), 0);
        return answer.error;
    }

    std::string new_library(const std::string& path) const { return write_aged(path, content); }

    const std::string content = read_file(subject("v1/hop.so"));
    const TempDir directory;
    sframe::Fd device;
};

// The process's mappings stay as they are, so each CPU has the old table's rules under the same
// keys.
TEST_F(Calls, ANewTableTakesThePlaceOfCachedRules) {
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

TEST_F(Calls, EachMappingOfAFileWithNoAnswerIsNews) {
    const std::string path = new_library(directory / "library.so");
    become_daemon();
    pollfd polled{device.get(), POLLIN, 0};
    EXPECT_EQ(poll(&polled, 1, 0), 0);
    map_once(path);
    map_once(path);
    EXPECT_EQ(poll(&polled, 1, 0), 1);
    const std::uint64_t id = module_file(path).value().id;
    EXPECT_EQ(take_news().size(), 1);
    EXPECT_EQ(module_status().pending_requests, 1);

    in_child([&] {
        become_user(nobody);
        map_once(path);
    });
    drop(id, true);
    EXPECT_EQ(take_news().at(0).other_uid, nobody) << "a drop must not hide what came before it";
    drop(id, false);
    EXPECT_EQ(module_status().pending_requests, 0);
    map_once(path);
    EXPECT_EQ(take_news().size(), 1);
    drop(id, true);
    map_once(path);
    EXPECT_EQ(module_status().pending_requests, 0);
}

TEST_F(Calls, NothingIsPendingOnceTheDaemonIsGone) {
    become_daemon();
    const Mapping told(new_library(directory / "told.so"));
    take_news();
    const Mapping untold(new_library(directory / "untold.so"));
    EXPECT_EQ(module_status().pending_requests, 2);
    device.reset();
    EXPECT_EQ(module_status().pending_requests, 0);
}

TEST_F(Calls, ThePayerIsChargedAndOwnsTheFile) {
    const std::string path = new_library(directory / "library.so");
    const Mapping mapping(path);
    const sframe::Fd stand_in = stand_in_at(mapping.address());
    sframe_answer answer = own_table_of(content, stand_in);
    answer.payer = nobody;
    const std::uint64_t limit = module_status().max_user_bytes;
    set_parameter("max_user_bytes", 1);
    EXPECT_EQ(verdict_of(answer), SFRAME_ERR_USER_LIMIT);
    set_parameter("max_user_bytes", limit);
    EXPECT_EQ(verdict_of(answer), SFRAME_ERR_OK);
    EXPECT_EQ(module_file(path).value().uid, nobody);
}

TEST_F(Calls, BadAnswersLeaveTheTableThatWasThere) {
    const std::string path = new_library(directory / "kept.so");
    const Library library(path);
    const sframe::Fd stand_in = stand_in_at(reinterpret_cast<const void*>(library.hop()));

    sframe_answer shifted = own_table_of(content, stand_in);
    shifted.data++;
    EXPECT_EQ(verdict_of(shifted), SFRAME_ERR_MAGIC);

    sframe_answer huge = own_table_of(content, stand_in);
    huge.size = UINT64_MAX;
    EXPECT_EQ(verdict_of(huge), SFRAME_ERR_TOO_LARGE);

    sframe_answer unreadable = own_table_of(content, stand_in);
    unreadable.data = 0;
    EXPECT_EQ(verdict_of(unreadable), SFRAME_ERR_READ);

    EXPECT_EQ(module_file(path).value().source, SFRAME_SOURCE_FILE);
    EXPECT_EQ(library.difference(), "");
}

TEST_F(Calls, BadArgumentsAreRefused) {
    for (const unsigned long command : calls_with_an_argument) {
        EXPECT_THAT(call(command, nullptr), testing::AnyOf(EFAULT, ENOENT)) << command;
    }
    EXPECT_EQ(call(_IOR(SFRAME_IOC_TYPE, 0x40, sframe_status)), ENOTTY);

    sframe_open opened{};
    EXPECT_EQ(call(SFRAME_IOC_OPEN_PENDING, &opened), ENOENT);
    opened.pid = getpid();
    opened.address = reinterpret_cast<std::uintptr_t>(&opened);
    EXPECT_EQ(call(SFRAME_IOC_OPEN_AT, &opened), ENOENT) << "the stack is no file";

    sframe_answer answer{};
    answer.fd = device.get();
    EXPECT_EQ(call(SFRAME_IOC_ANSWER, &answer), EBADF);
    answer.flags = ~SFRAME_ANSWER_KEEP;
    EXPECT_EQ(call(SFRAME_IOC_ANSWER, &answer), EINVAL);
    answer.flags = 0;
    answer.error = SFRAME_ERR_MAGIC;
    EXPECT_EQ(call(SFRAME_IOC_ANSWER, &answer), EINVAL);

    const Mapping mapping(subject("v1/hop.so"));
    const auto start = reinterpret_cast<std::uintptr_t>(mapping.address());
    sframe_region copy{getpid(), 0, start, start + 1, 0, 0, 0};
    EXPECT_EQ(call(SFRAME_IOC_SET_REGION, &copy), ENOENT) << "a file's own code is no copy";
}

using StandIn = Calls;

TEST_F(StandIn, GivesAFileThatNothingMapsAnyMore) {
    become_daemon();
    map_once(new_library(directory / "brief.so"));
    const sframe::Fd stand_in = open_news();
    EXPECT_EQ(lseek(stand_in.get(), 0, SEEK_END), content.size());
    EXPECT_TRUE(read_all(stand_in) == content);
    EXPECT_EQ(verdict_of(own_table_of(content, stand_in)), SFRAME_ERR_OK);
    EXPECT_EQ(module_status().pending_requests, 0);
}

TEST_F(StandIn, KeepsNeitherAMountNorADeletedFile) {
    become_daemon();
    const Mount tmpfs("tmpfs");
    map_once(new_library(tmpfs / "unmounted.so"));
    const sframe::Fd unmounted = open_news();
    map_once(new_library(directory / "deleted.so"));
    const sframe::Fd deleted = open_news();

    EXPECT_EQ(umount(tmpfs.path().c_str()), 0) << strerror(errno);
    check(unlink((directory / "deleted.so").c_str()), "unlink");
    for (const sframe::Fd* stand_in : {&unmounted, &deleted}) {
        EXPECT_EQ(read_all(*stand_in), "");
        EXPECT_EQ(verdict_of(own_table_of(content, *stand_in)), SFRAME_ERR_GONE);
    }
}

TEST_F(StandIn, FileThatChangesIsNotRead) {
    const std::string path = new_library(directory / "changed.so");
    const Mapping mapping(path);
    const sframe::Fd stand_in = stand_in_at(mapping.address());
    write_file(path, read_file(subject("hop-large.so")));
    EXPECT_EQ(read_all(stand_in), "");
    EXPECT_EQ(verdict_of(own_table_of(content, stand_in)), SFRAME_ERR_CHANGED);
    EXPECT_EQ(module_file(path).value().source, SFRAME_SOURCE_FILE);
}

// Its times and its first kilobyte stay the same.
TEST_F(StandIn, AnswerForEarlierContentsOfAFreshFileIsRefused) {
    const sframe::Fd file = memfd_with(content);
    void* writable = mmap(nullptr, content.size(), PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_POPULATE, file.get(), 0);
    ASSERT_NE(writable, MAP_FAILED);
    const Mapping mapping(path_of_fd(file));
    const sframe::Fd stand_in = stand_in_at(mapping.address());
    read_file(subject("hop-large.so")).copy(static_cast<char*>(writable), content.size());
    const Library rewritten(path_of_fd(file));
    EXPECT_EQ(verdict_of(own_table_of(content, stand_in)), SFRAME_ERR_CHANGED);
    EXPECT_EQ(rewritten.difference(), "");
    munmap(writable, content.size());
}

// Any user can mount an overlay on a system library. On Linux 6.1 a mapping has the overlay's
// path, which after a copy-up leads to the user's own file.
TEST_F(StandIn, GivesWhatWasMappedAndNotItsCopyInAnOverlay) {
    for (const char* name : {"lower", "upper", "work"}) {
        check(mkdir((directory / name).c_str(), ACCESSPERMS), name);
    }
    new_library(directory / "lower/hop.so");
    const Mount overlay("overlay", "lowerdir=" + directory / "lower" + ",upperdir=" +
                                       directory / "upper" + ",workdir=" + directory / "work");
    become_daemon();
    const Mapping mapping(overlay / "hop.so");
    write_file(overlay / "hop.so", read_file(subject("hop-large.so")));
    EXPECT_TRUE(read_all(open_news()) == content);
}

}  // namespace
}  // namespace selftest
