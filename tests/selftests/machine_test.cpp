// SPDX-License-Identifier: GPL-2.0-or-later
// Whether the module works on this kernel at all, and says so where it does not.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "harness/daemon.hpp"
#include "harness/module.hpp"
#include "harness/oracle.hpp"
#include "support/process.hpp"

namespace selftest {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

// Gives a file of /proc or /sys another value for a while.
class Setting {
public:
    Setting(std::string path, const std::string& value, std::string afterwards)
        : path_(std::move(path)), afterwards_(std::move(afterwards)) {
        write_file(path_, value);
    }
    Setting(const Setting&) = delete;
    Setting& operator=(const Setting&) = delete;
    ~Setting() { EXPECT_NO_THROW(write_file(path_, afterwards_)); }

private:
    std::string path_;
    std::string afterwards_;
};

class Doctor : public SframectlTest {
protected:
    static std::string report(int status) {
        const Outcome outcome = run({"sframectl", "doctor"});
        EXPECT_EQ(outcome.status, status) << outcome.output;
        return outcome.output;
    }
};

TEST_F(Doctor, Passes) {
    const Daemon daemon;
    const std::string text = report(0);
    EXPECT_THAT(text, ContainsRegex("ok +stacks +[0-9]+ of [0-9]+ cpu-clock samples"));
    EXPECT_THAT(text, ContainsRegex("ok +stacks +[0-9]+ of [0-9]+ kernel-mode cpu-clock samples"));
    EXPECT_THAT(text, Not(ContainsRegex("warning|FAILED")));
}

TEST_F(Doctor, ReportDescribesTheMachineAndNamesNoProgram) {
    const Daemon daemon;
    const std::string text = run({"sframectl", "doctor", "--report"}).output;
    EXPECT_THAT(text, ContainsRegex("ok +stacks.*\nPMUs: [^\n]*software.*\nsframe_tables [1-9]"));
    EXPECT_THAT(text, Not(HasSubstr("selftests")));
}

TEST_F(Doctor, NoDaemon) {
    reload_module();
    const std::string text = report(0);
    EXPECT_THAT(text, ContainsRegex("warning +daemon +none is running"));
    EXPECT_THAT(text, ContainsRegex("ok +stacks"));
}

TEST_F(Doctor, NoModule) {
    unload_module();
    EXPECT_THAT(report(1), ContainsRegex("FAILED +module +it is not loaded\n +This kernel can"));
}

TEST_F(Doctor, NoFtrace) {
    const std::string enabled = "/proc/sys/kernel/ftrace_enabled";
    unload_module();
    const sframe::Fd file(open(enabled.c_str(), O_WRONLY | O_CLOEXEC));
    if (write(file.get(), "0", 1) < 0 && errno == EOPNOTSUPP) {
        GTEST_SKIP() << "the kernel lacks a way to turn ftrace off";
    }
    const Setting off(enabled, "0", "1");
    const std::string text = report(1);
    EXPECT_THAT(text, ContainsRegex("FAILED +ftrace +kernel.ftrace_enabled is 0"));
    EXPECT_THAT(text, Not(HasSubstr("This kernel can")));
}

TEST_F(Doctor, SeesWrongStacks) {
    reload_module("max_file_bytes=100");
    EXPECT_THAT(report(1), ContainsRegex("FAILED +stacks +0 of [0-9]+ cpu-clock samples"));
    unload_module();
}

class Hooks : public SframectlTest {
protected:
    static void expect_right_stacks() {
        for (const char* shape : {"deep", "fork", "thread", "dlopen"}) {
            const Outcome outcome = run({subject("v1/shapes"), shape, subject("v1/hop.so")});
            EXPECT_EQ(outcome.status, 0) << shape << "\n" << outcome.output;
        }
    }
};

// A function that is called only through a pointer looks like one that was inlined.
TEST_F(Hooks, OneThatWouldNeverFireIsRefused) {
    const std::string hooked = "uprobe_dup_mmap";
    const std::string uncalled = "proc_reg_llseek";
    std::string image = read_file(std::getenv("SFRAME_MODULE"));
    image.replace(image.find(hooked), hooked.size(), uncalled);
    unload_module();
    take_kernel_log();

    ASSERT_EQ(syscall(SYS_init_module, image.data(), image.size(), ""), -1);
    EXPECT_EQ(errno, EOPNOTSUPP);
    EXPECT_THAT(take_kernel_log(), HasSubstr("nothing in this kernel calls " + uncalled));
    load_module();
    expect_right_stacks();
}

// ftrace then calls them with preemption off, in which PREEMPT_RT forbids most locks.
TEST_F(Hooks, WorkBesideAnotherTracer) {
    const std::string tracing = "/sys/kernel/tracing/";
    const Setting filter(tracing + "set_ftrace_filter",
                         "clear_inode *_mmap copy_vma perf_callchain_user", "\n");
    const Setting tracer(tracing + "current_tracer", "function", "nop");
    expect_right_stacks();
    EXPECT_THAT(read_file(tracing + "trace"), HasSubstr("uprobe_dup_mmap"));
    EXPECT_EQ(module_status().lost_updates, 0);
}

TEST_F(Hooks, DeferredCallchainIsWhole) {
    perf_event_attr event = tracepoint("syscalls/sys_enter_getppid");
    if (!defer_callchains(event)) {
        GTEST_SKIP() << "the kernel lacks deferred callchains";
    }
    const Daemon daemon;
    settle_module();
    Oracle oracle(event);
    oracle.capture();
    EXPECT_EQ(oracle.difference_in_whole(), "");
}

}  // namespace
}  // namespace selftest
