// SPDX-License-Identifier: GPL-2.0-or-later
// `sframectl serve` gives a table to every file, wherever it lies and whatever it had.
#include <gmock/gmock.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>

#include "base/output.hpp"
#include "elf/elf_file.hpp"
#include "harness/daemon.hpp"
#include "harness/own_table.hpp"

namespace selftest {
namespace {

using testing::HasSubstr;

// The stock subject, stopped with all its files mapped and no sample taken yet.
class Paused : public Child {
public:
    explicit Paused(const std::string& program) : Child({program, "--stop", "qsort"}) { await(); }
    Paused(const std::string& program, const std::string& library)
        : Child({program, "--stop", "library", library}) {
        await();
    }

    bool is_right_now() { return stop(SIGCONT) == 0; }

    bool is_right_once_served() {
        settle_module();
        return is_right_now();
    }

private:
    void await() { check(waitpid(pid(), nullptr, WUNTRACED), "waitpid"); }
};

class Serve : public SframectlTest {
protected:
    // Each copy is a file that the module has never seen.
    std::string copy(const std::string& name, const std::string& content) const {
        return write_aged(directory / name, content);
    }

    std::string new_program(const std::string& name = "program") const {
        return copy(name, read_file(subject("stock")));
    }

    const TempDir directory;
};

TEST_F(Serve, ProcessesFromBeforeAndAfterItStarts) {
    reload_module();
    EXPECT_FALSE(Paused(new_program("unserved")).is_right_once_served());
    Paused earlier(new_program("earlier"));
    const Daemon daemon;
    EXPECT_TRUE(earlier.is_right_now());
    EXPECT_TRUE(Paused(new_program("later")).is_right_once_served());
    EXPECT_EQ(module_file("[vdso]").value().source, SFRAME_SOURCE_SUPPLIED);
    EXPECT_EQ(daemon.log(), "sframectl: serving\n");
}

TEST_F(Serve, NoOrdinaryProcessWaitsAndAKnownFileIsCompleteAtOnce) {
    const Daemon daemon;
    const std::string known = new_program("known");
    EXPECT_TRUE(Paused(known).is_right_once_served());

    daemon.freeze();
    EXPECT_EQ(run({known, "qsort"}).status, 0);
    EXPECT_EQ(run({new_program("unknown"), "qsort"}).status, 1);
}

TEST_F(Serve, KillAndRestart) {
    Daemon first;
    const std::string served = new_program("served");
    EXPECT_TRUE(Paused(served).is_right_once_served());

    first.freeze();
    Paused queued(new_program("queued"));
    first.stop(SIGKILL);
    EXPECT_TRUE(Paused(served).is_right_now());

    Daemon second;
    EXPECT_TRUE(queued.is_right_now());
    EXPECT_EQ(second.stop(SIGTERM), 0);
    EXPECT_EQ(module_status().flags & SFRAME_STATUS_DAEMON, 0);
}

TEST_F(Serve, SecondDaemonStandsByAndTakesOver) {
    Daemon first;
    Daemon second;
    Daemon third;
    EXPECT_THAT(second.log(), HasSubstr("takes over"));
    EXPECT_EQ(third.stop(SIGTERM), 0);
    first.stop(SIGKILL);
    ASSERT_TRUE(eventually([&] { return second.log().ends_with("sframectl: serving\n"); }));
    EXPECT_TRUE(Paused(new_program()).is_right_once_served());
}

TEST_F(Serve, TakesTurnsWithAProfiler) {
    if (!exists("/sys/kernel/btf/vmlinux")) {
        GTEST_SKIP() << "the kernel lacks BTF, which the profiler needs";
    }
    const auto has_daemon = [] { return (module_status().flags & SFRAME_STATUS_DAEMON) != 0; };
    std::optional<Daemon> before(std::in_place);
    const std::string log = directory / "log";
    Child profiler({"sh", "-c", "exec sframectl profile -F 1 -p 1 >/dev/null 2>$0", log});
    ASSERT_TRUE(eventually([&] { return exists(log) && !read_file(log).empty(); }));
    EXPECT_EQ(before->stop(SIGTERM), 0);
    ASSERT_TRUE(eventually(has_daemon));
    EXPECT_TRUE(Paused(new_program("by-the-profiler")).is_right_once_served());

    const Daemon after;
    EXPECT_EQ(profiler.stop(SIGINT), 0) << read_file(log);
    ASSERT_TRUE(eventually([&] { return after.log().ends_with("sframectl: serving\n"); }));
    EXPECT_TRUE(Paused(new_program("by-the-daemon")).is_right_once_served());
}

TEST_F(Serve, SleepsWhenIdle) {
    const Daemon daemon;
    const auto switches = [&] {
        const std::string status = read_file("/proc/" + std::to_string(daemon.pid()) + "/status");
        return status.substr(status.find("voluntary_ctxt_switches"));
    };
    // Longer than any time-out that it uses while it works.
    EXPECT_TRUE(eventually([&] {
        const std::string before = switches();
        sleep(2);
        return switches() == before;
    }));
}

TEST_F(Serve, DeletedFile) {
    const std::string program = new_program();
    Paused process(program);
    check(unlink(program.c_str()), "unlink");
    const Daemon daemon;
    EXPECT_TRUE(process.is_right_now());
}

TEST_F(Serve, Memfd) {
    const Daemon daemon;
    const sframe::Fd file(check(memfd_create("library", 0), "memfd_create"));
    sframe::write_all(file.get(), sframe::as_bytes(read_file(subject("hop-small.so"))), "memfd");
    EXPECT_TRUE(Paused(subject("stock"), "/proc/self/fd/" + std::to_string(file.get()))
                    .is_right_once_served());
}

TEST_F(Serve, ContainerOnOverlayfs) {
    const Daemon daemon;
    in_child([&] {
        // The daemon has no path to anything that is mounted from here on.
        check(unshare(CLONE_NEWNS | CLONE_NEWPID), "unshare");
        check(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "mount");
        check(mount("none", directory.path().c_str(), "tmpfs", 0, nullptr), "tmpfs");
        check(chdir(directory.path().c_str()), "chdir");
        for (const char* name : {"lower", "upper", "work", "root"}) {
            std::filesystem::create_directory(name);
        }
        new_program("lower/program");
        check(mount("none", "root", "overlay", 0, "lowerdir=lower,upperdir=upper,workdir=work"),
              "overlay");
        const std::string library = copy("root/hop.so", read_file(subject("hop-small.so")));
        // A namespace's first process cannot stop itself.
        in_child([&] {
            EXPECT_TRUE(Paused(directory / "root/program", library).is_right_once_served());
        });
    });
}

TEST_F(Serve, UpgradedFile) {
    const Daemon daemon;
    const std::string library = copy("hop.so", read_file(subject("hop-small.so")));
    EXPECT_TRUE(Paused(subject("stock"), library).is_right_once_served());
    copy("hop.so", read_file(subject("hop-big.so")));
    Paused overwritten(subject("stock"), library);
    std::filesystem::rename(copy("new.so", read_file(subject("hop-small.so"))), library);
    EXPECT_TRUE(Paused(subject("stock"), library).is_right_once_served());
    EXPECT_TRUE(overwritten.is_right_now());
}

TEST_F(Serve, ReplacesAnOwnTableOnlyIfRefusedIncompleteOrWrong) {
    const std::string good = subject("hop-complete.so");
    std::string bad_magic = read_file(good);
    bad_magic[sframe::ElfFile::open(good).find_section(".sframe")->offset] = 0;
    const std::string faulty[] = {
        copy("refused.so", bad_magic),
        copy("incomplete.so", read_file(subject("hop-incomplete.so"))),
        copy("wrong.so", with_wrong_rows(read_file(good))),
    };
    ASSERT_EQ(run({"sframectl", "add", subject("stock")}).status, 0);
    for (const std::string& library : faulty) {
        EXPECT_FALSE(Paused(subject("stock"), library).is_right_now()) << library;
    }

    const Daemon daemon;
    for (const std::string& library : faulty) {
        EXPECT_TRUE(Paused(subject("stock"), library).is_right_once_served()) << library;
    }
    EXPECT_TRUE(Paused(subject("stock"), good).is_right_once_served());
    EXPECT_EQ(module_file(good).value().source, SFRAME_SOURCE_FILE);
}

TEST_F(Serve, DoesNotAttachIfItCannotDropPrivileges) {
    in_child([] {
        check(prctl(PR_CAPBSET_DROP, CAP_SETUID), "prctl");
        const Outcome outcome = run({"sframectl", "serve"});
        EXPECT_EQ(outcome.status, 2);
        EXPECT_THAT(outcome.output, HasSubstr("needs CAP_SETUID"));
    });
}

}  // namespace
}  // namespace selftest
