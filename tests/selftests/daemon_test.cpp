// SPDX-License-Identifier: GPL-2.0-or-later
// The daemon stays within its bounds, and does not give up at the first failure.
#include <gmock/gmock.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <filesystem>
#include <list>
#include <thread>

#include "harness/daemon.hpp"
#include "harness/library.hpp"
#include "harness/mount.hpp"
#include "harness/stalling_fs.hpp"

namespace selftest {
namespace {

using testing::ContainsRegex;

// A cgroup that holds one process, and so all that it starts.
class Cgroup {
public:
    explicit Cgroup(pid_t process) {
        write_file(root_ / "cgroup.subtree_control", "+pids");
        check(mkdir(path_.c_str(), ACCESSPERMS), path_);
        write_file(path_ + "/cgroup.procs", std::to_string(process));
    }

    void limit_tasks(const std::string& count) const { write_file(path_ + "/pids.max", count); }
    std::ptrdiff_t processes() const {
        return std::ranges::count(read_file(path_ + "/cgroup.procs"), '\n');
    }

private:
    const Mount root_{"cgroup2"};
    const std::string path_ = root_ / root_.path().substr(root_.path().rfind('/') + 1);
};

class Persistence : public SframectlTest {
protected:
    static void expect_cause(const std::string& path, std::uint32_t error, const std::string& id) {
        EXPECT_TRUE(eventually([&] { return module_file(path).value().supply_error == error; }));
        EXPECT_THAT(run({"sframectl", "status"}).output, ContainsRegex(path + ":.*" + id));
    }

    static void expect_served(const std::string& path) {
        settle_module();
        EXPECT_EQ(module_file(path).value().source, SFRAME_SOURCE_SUPPLIED) << path;
        EXPECT_EQ(module_file(path).value().supply_error, SFRAME_ERR_OK) << path;
    }

    // Maps files whose parsers then wait for the file system.
    void stall(const Daemon& daemon, int count) {
        daemon.freeze();
        stalling.emplace(library);
        for (int number = 0; number < count; number++) {
            mappings.emplace_back(stalling->file(number));
        }
        stalling->stall(FUSE_READ);
        daemon.thaw();
        EXPECT_TRUE(eventually([&] { return std::ssize(stalling->waiting()) >= count; }));
    }

    const std::string library = read_file(subject("hop-small.so"));
    const TempDir directory;
    std::optional<StallingFs> stalling;
    std::list<Mapping> mappings;
};

TEST_F(Persistence, NoMoreParsersThanCpusAndNoMemoryKept) {
    const Daemon daemon;
    const Cgroup cgroup(daemon.pid());
    const auto own_memory = [&] {
        return kib_field("/proc/" + std::to_string(daemon.pid()) + "/status", "RssAnon");
    };
    const std::uint64_t memory_before = own_memory();
    const int cpus = std::thread::hardware_concurrency();
    const StallingFs files(read_file(large_library(false)));
    daemon.freeze();
    for (int number = 0; number < 3 * cpus; number++) {
        mappings.emplace_back(files.file(number));
    }
    daemon.thaw();

    std::ptrdiff_t most = 0;
    while (module_status().pending_requests != 0) {
        most = std::max(most, cgroup.processes() - 1);
        let_files_age();
    }
    EXPECT_THAT(most, testing::AllOf(testing::Ge(1), testing::Le(cpus)));
    for (int number = 0; number < 3 * cpus; number++) {
        expect_served(files.file(number));
    }
    EXPECT_TRUE(eventually([&] { return own_memory() < memory_before + (1 << 20); }));
}

TEST_F(Persistence, FileIsServedOnceProcessesCanStartAgain) {
    const Daemon daemon;
    const Cgroup cgroup(daemon.pid());
    const std::string path = write_aged(directory / "library.so", library);
    cgroup.limit_tasks("1");
    const Mapping mapping(path);
    expect_cause(path, SFRAME_ERR_NO_PARSER, "no-parser");
    sleep(2);
    cgroup.limit_tasks("max");
    expect_served(path);
}

TEST_F(Persistence, FileIsTriedAgainAfterItsParserIsKilled) {
    const Daemon daemon;
    stall(daemon, 1);
    const pid_t parser = stalling->waiting().at(0);
    check(kill(parser, SIGKILL), "kill");
    stalling->resume();
    expect_served(stalling->file(0));
    EXPECT_THAT(daemon.log(), ContainsRegex("the parser was killed; it will be tried again"));
}

TEST_F(Persistence, StuckFilesHoldUpNoOther) {
    constexpr int more_than_its_parsers = 5;
    const Daemon daemon;
    stall(daemon, more_than_its_parsers);
    const std::string path = write_aged(directory / "library.so", library);
    const Mapping mapping(path);
    EXPECT_TRUE(eventually([&] { return has_table(path); }));
    expect_cause(stalling->file(0), SFRAME_ERR_STALLED, "read-stalled");
    stalling->resume();
    for (int number = 0; number < more_than_its_parsers; number++) {
        expect_served(stalling->file(number));
    }
}

// This file system's reads outlast a kill.
TEST_F(Persistence, OneUserCannotUseUpTheParsers) {
    constexpr int count = 16;
    const Daemon daemon;
    daemon.freeze();
    stalling.emplace(library);
    const Child user([&] {
        become_user(nobody);
        for (int number = 0; number < count; number++) {
            mappings.emplace_back(stalling->file(number));
        }
        raise(SIGSTOP);
    });
    user.wait_until_stopped();
    stalling->stall(FUSE_READ);
    daemon.thaw();
    expect_cause(stalling->file(count - 1), SFRAME_ERR_STALLED, "read-stalled");
    EXPECT_LT(stalling->waiting().size(), count);
    stalling->resume();
}

TEST_F(Persistence, TheFirstReadOfAFileIsByAConfinedChild) {
    const Daemon daemon;
    stall(daemon, 1);
    const std::string reader = "/proc/" + std::to_string(stalling->waiting().at(0));
    const std::string status = read_file(reader + "/status");
    for (const char* line : {"Uid:(\t65534){4}\n", "Gid:(\t65534){4}\n", "Groups:\t ?\n",
                             "CapPrm:\t0+\n", "NoNewPrivs:\t1\n", "Seccomp:\t2\n"}) {
        EXPECT_THAT(status, ContainsRegex(line));
    }
    const std::string limits = read_file(reader + "/limits");
    EXPECT_THAT(limits, ContainsRegex("Max cpu time +[0-9]+ +[0-9]+ "));
    EXPECT_THAT(limits, ContainsRegex("Max address space +[0-9]+ +[0-9]+ "));
    EXPECT_EQ(std::distance(std::filesystem::directory_iterator(reader + "/fd"), {}), 3);
    stalling->resume();
    settle_module();
}

TEST_F(Persistence, PrivateFuseMountIsNotRead) {
    const Daemon daemon;
    const StallingFs files(read_file(large_library(false)), "user_id=65534,group_id=65534");
    const Child user([&] {
        become_user(nobody);
        const Mapping mapping(files.file(0));
        pause();
    });
    EXPECT_TRUE(eventually([&] { return module_file(files.file(0)).has_value(); }));
    expect_cause(files.file(0), SFRAME_ERR_READ, "read-failed");
}

TEST_F(Persistence, MalformedFileIsNotTriedAgain) {
    const Daemon daemon;
    std::string content = library;
    // The ELF header's version, which the module does not look at.
    content[6] = 9;
    const std::string path = write_aged(directory / "malformed.so", content);
    const Mapping mapping(path);
    expect_cause(path, SFRAME_ERR_UNPARSABLE, "unparsable");
    settle_module();
    daemon.freeze();
    const std::uint64_t pending = module_status().pending_requests;
    map_once(path);
    EXPECT_EQ(module_status().pending_requests, pending);
}

TEST_F(Persistence, SystemdIsToldWhenItIsReady) {
    sockaddr_un address{AF_UNIX, {}};
    const std::string path = directory / "notify";
    path.copy(address.sun_path, path.size());
    const sframe::Fd listener(check(socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0), "socket"));
    check(bind(listener.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)), "bind");
    const Child daemon({"env", "NOTIFY_SOCKET=" + path, "sframectl", "serve"});
    std::string message(BUFSIZ, '\0');
    ASSERT_TRUE(
        eventually([&] { return read(listener.get(), message.data(), message.size()) > 0; }));
    EXPECT_STREQ(message.c_str(), "READY=1");
    EXPECT_NE(module_status().flags & SFRAME_STATUS_DAEMON, 0);
}

}  // namespace
}  // namespace selftest
