// SPDX-License-Identifier: GPL-2.0-or-later
// Who waits for the daemon's table, and what ends that wait.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/ioctl.h>

#include "harness/daemon.hpp"

namespace selftest {
namespace {

using testing::HasSubstr;

constexpr std::uint64_t an_hour_in_ms = 3'600'000;

// A command that has an event which samples stacks, from before its exec.
class Profiled : public Child {
public:
    explicit Profiled(
        std::vector<std::string> command, const std::function<void()>& before_exec = [] {})
        : Child([&] {
              close(STDOUT_FILENO);
              raise(SIGSTOP);
              execute(command);
          }) {
        wait_until_stopped();
        sampler_.emplace(tracepoint("syscalls/sys_enter_getppid"), pid());
        before_exec();
        check(kill(pid(), SIGCONT), "kill");
    }

private:
    std::optional<Sampler> sampler_;
};

// It keeps asking for news, as a busy daemon does, and never answers.
class IdleDaemon {
public:
    IdleDaemon()
        : process_([] {
              const sframe::Fd device = open_device();
              check(ioctl(device.get(), SFRAME_IOC_ATTACH), "SFRAME_IOC_ATTACH");
              for (sframe_file_info file{};; usleep(10'000)) {
                  ioctl(device.get(), SFRAME_IOC_NEXT_NEWS, &file);
              }
          }) {
        EXPECT_TRUE(eventually([] { return (module_status().flags & SFRAME_STATUS_DAEMON) != 0; }));
    }

private:
    Child process_;
};

class Waits : public SframectlTest {
protected:
    void SetUp() override {
        SframectlTest::SetUp();
        if (!IsSkipped()) {
            reload_module();
            set_parameter("max_wait_ms", an_hour_in_ms);
        }
    }
    void TearDown() override {
        if (!IsSkipped()) {
            reload_module();
        }
    }

    // It exits with 0 if its first stack is right. The module has never seen the file.
    std::vector<std::string> new_program() {
        const std::string path = directory_ / std::to_string(programs_++);
        write_file(path, read_file(subject("stock")));
        return {path, "qsort"};
    }

    static bool someone_waits() {
        return eventually([] {
            return std::ranges::any_of(module_files(), [](const sframe_file_info& file) {
                return (file.flags & SFRAME_FILE_AWAITED) != 0;
            });
        });
    }

    TempDir directory_;
    int programs_ = 0;
};

TEST_F(Waits, FirstStackOfAProfiledProgramIsRight) {
    const Daemon daemon;
    EXPECT_EQ(Profiled(new_program()).wait(), 0);
    EXPECT_GE(module_status().waits, 1);
    EXPECT_EQ(module_status().waits_given_up, 0);
    EXPECT_THAT(run({"sframectl", "status"}).output, HasSubstr("profiled programs waited"));
}

// The processes that already run it must be read again, whoever has supplied its table.
TEST_F(Waits, StatusWaitEndsAfterARuntimeIsAdded) {
    const Daemon daemon;
    daemon.freeze();
    ASSERT_EQ(run({"sframectl", "add", subject("gaps/like-python")}).status, 0);
    daemon.thaw();
    EXPECT_TRUE(eventually([] { return (module_status().flags & SFRAME_STATUS_SCAN_DUE) == 0; }));
}

TEST_F(Waits, NobodyWaitsForAProfilerOfTheWholeMachine) {
    const IdleDaemon daemon;
    const Sampler everyone(tracepoint("syscalls/sys_enter_getppid"), -1, 0);
    EXPECT_EQ(run(new_program()).status, 1);
    EXPECT_EQ(module_status().waits, 0);
}

TEST_F(Waits, CanBeKilled) {
    const IdleDaemon daemon;
    Profiled program(new_program());
    ASSERT_TRUE(someone_waits());
    EXPECT_EQ(program.stop(SIGTERM), 128 + SIGTERM);
}

TEST_F(Waits, CanBeStopped) {
    const IdleDaemon daemon;
    Profiled program(new_program());
    ASSERT_TRUE(someone_waits());
    check(kill(program.pid(), SIGSTOP), "kill");
    EXPECT_TRUE(eventually([&] {
        return read_file("/proc/" + std::to_string(program.pid()) + "/stat").find(") T ") !=
               std::string::npos;
    }));
}

// A parent learns that an exec has succeeded from such a pipe.
TEST_F(Waits, KeepNoFileOpenThatExecHasClosed) {
    const IdleDaemon daemon;
    int ends[2];
    check(pipe2(ends, O_CLOEXEC | O_NONBLOCK), "pipe2");
    const sframe::Fd reading(ends[0]);
    const Profiled program(new_program(), [&] { close(ends[1]); });
    ASSERT_TRUE(someone_waits());
    char byte = 0;
    EXPECT_EQ(read(reading.get(), &byte, 1), 0);
}

TEST_F(Waits, EndAtTheLimitAndOnlyOnceForAFile) {
    set_parameter("max_wait_ms", 50);
    const IdleDaemon daemon;
    const std::vector<std::string> program = new_program();
    let_files_age();
    EXPECT_EQ(Profiled(program).wait(), 1);
    const sframe_status status = module_status();
    EXPECT_GE(status.waits, 1);
    EXPECT_EQ(status.waits_given_up, status.waits);
    EXPECT_EQ(Profiled(program).wait(), 1);
    EXPECT_EQ(module_status().waits, status.waits);
}

TEST_F(Waits, BeginAgainWithANewDaemon) {
    const std::vector<std::string> program = new_program();
    let_files_age();
    {
        set_parameter("max_wait_ms", 50);
        const IdleDaemon daemon;
        ASSERT_EQ(Profiled(program).wait(), 1);
    }
    set_parameter("max_wait_ms", an_hour_in_ms);
    const IdleDaemon daemon;
    const Profiled again(program);
    EXPECT_TRUE(someone_waits());
}

TEST_F(Waits, EndWhenTheDaemonDies) {
    std::optional<IdleDaemon> daemon(std::in_place);
    Profiled program(new_program());
    ASSERT_TRUE(someone_waits());
    daemon.reset();
    EXPECT_EQ(program.wait(), 1);
}

TEST_F(Waits, FrozenDaemonHoldsUpOneProgramOnly) {
    const Daemon daemon;
    daemon.freeze();
    EXPECT_EQ(Profiled(new_program()).wait(), 1);
    EXPECT_EQ(Profiled(new_program()).wait(), 1);
    EXPECT_EQ(module_status().waits, 1);
    EXPECT_EQ(module_status().waits_given_up, 1);

    daemon.thaw();
    settle_module();
    EXPECT_EQ(Profiled(new_program()).wait(), 0);
}

TEST_F(Waits, ProfiledDaemonsParsersDoNotWaitAndHaveAName) {
    // Its children inherit the event. Such an event can have a ring only if it is for one CPU.
    perf_event_attr event = tracepoint("syscalls/sys_enter_getppid");
    event.inherit = 1;
    const std::string instance = "/sys/kernel/tracing/events/task/task_rename/enable";
    write_file(instance, "1");
    Child daemon([] {
        raise(SIGSTOP);
        execute({"sh", "-c", "exec sframectl serve 2>/dev/null"});
    });
    daemon.wait_until_stopped();
    const Sampler sampler(event, daemon.pid(), 0);
    check(kill(daemon.pid(), SIGCONT), "kill");
    EXPECT_EQ(run({"sframectl", "status", "--wait", "--timeout", "600"}).status, 0);
    write_file(instance, "0");
    EXPECT_GT(module_status().tables, 3);
    EXPECT_EQ(module_status().waits, 0);
    EXPECT_THAT(read_file("/sys/kernel/tracing/trace"), HasSubstr("newcomm=sframe-parser"));
}

}  // namespace
}  // namespace selftest
