// SPDX-License-Identifier: GPL-2.0-or-later
// A JVM under the module and its stepper, as perf, bpftrace and the profiler see it.
#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <regex>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "harness/perf.hpp"

namespace selftest {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

#ifdef __aarch64__
constexpr double exact_enough = 99;
#else
constexpr double exact_enough = 99.5;
#endif
const std::string slow_timer = "-e cpu-clock:u -F 199";

class Java : public PerfTest {
protected:
    void SetUp() override {
        PerfTest::SetUp();
        if (IsSkipped() || !exists(launcher())) {
            GTEST_SKIP() << "a JDK is not installed";
        }
        std::filesystem::current_path(directory_ / ".");
    }
    void TearDown() override {
        std::filesystem::current_path("/");
        PerfTest::TearDown();
    }

    void serve() {
        daemon_.emplace();
        ASSERT_EQ(shell(java() + " Work mix 0").status, 0);
        settle_module();
    }

    virtual std::string version() const { return "17"; }
    std::string launcher() const { return subject("../jdks/" + version() + "/bin/java"); }
    std::string java() const {
        return fmt::format("{} -Xmx128m -cp {}", launcher(), runtime("classes"));
    }

    // It yields at one depth until the test ends.
    pid_t start_chain(const std::string& prefix, const std::string& flags) {
        shell(fmt::format("chmod 777 {}; rm -f {}", directory_ / ".", directory_ / "started"));
        jvm_.emplace(
            std::vector<std::string>{"sh", "-c",
                                     fmt::format("exec {} {} -XX:-Inline {} Work chain 600 >{}",
                                                 prefix, java(), flags, directory_ / "out")});
        EXPECT_TRUE(eventually([&] { return exists(directory_ / "started"); }));
        return jvm_->pid();
    }

    static void expect_exact(const PerfRun& run, const std::string& what) {
        const auto status = nlohmann::json::parse(run.status_json);
        const double percent =
            100 * status["stacks"]["exact"].get<double>() / status["samples"].get<double>();
        fmt::print("# {}: {:.2f}% of {} stacks exact, and {} at the depth limit\n", what, percent,
                   run.stacks.size(), status["ends"]["depth-limit"].dump());
        EXPECT_GE(run.stacks.size(), 500);
        EXPECT_GE(percent, exact_enough) << shell("sframectl status").output;
    }

    TempDir directory_;
    std::optional<Daemon> daemon_;
    std::optional<Child> jvm_;
};

class EachJava : public Java, public testing::WithParamInterface<std::string> {
    std::string version() const override { return GetParam(); }
};

INSTANTIATE_TEST_SUITE_P(Jdk, EachJava, testing::Values("17", "21", "25"),
                         [](const auto& version) { return version.param; });

TEST_P(EachJava, PerfGetsEveryFrameWithAndWithoutFramePointers) {
    serve();
    const std::regex whole(
        "^int Spin.inner.. (int Spin.descend.int. |Interpreter ){21}"
        "(void Spin.main[^ ]+ |Interpreter ).* JavaMain ThreadJavaMain ([^ ]+ ){2}$");
    for (const std::string flag : {"-XX:-PreserveFramePointer", "-XX:+PreserveFramePointer"}) {
        const PerfRun run = record(fmt::format(
            "{} {} -XX:-Inline -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit Spin", java(),
            flag));
        expect_exact(run, flag);
        std::vector<std::string> stacks = run.names("int Spin.inner");
        const auto verdicts = nlohmann::json::parse(run.status_json)["stacks"];
        // At a few instructions the stepper is unsure. Such a stack is short, and counted as cut.
        const std::string innermost = "int Spin.inner() ";
        EXPECT_LE(std::erase(stacks, innermost), verdicts["cut"].get<std::size_t>());
#ifdef __aarch64__
        // With a frame pointer it is guessed. perf then adds LR, which is left from the last call.
        std::size_t with_lr = 0;
        for (std::string& stack : stacks) {
            if (stack.starts_with(innermost + innermost)) {
                stack.erase(0, innermost.size());
                with_lr++;
            }
        }
        EXPECT_LE(with_lr, verdicts["guessed"].get<std::size_t>());
#endif
        ASSERT_GE(stacks.size(), 20);
        for (const std::string& stack : stacks) {
            ASSERT_TRUE(std::regex_search(stack, whole)) << stack;
        }
    }
}

TEST_P(EachJava, AThreadedServer) {
    serve();
    expect_exact(record(java() + " Work server 15", slow_timer), "a server");
}

TEST_P(EachJava, Javac) {
    serve();
    expect_exact(
        record(fmt::format("sh -c 'timeout 40 {} Work compile 600; true'", java()), slow_timer),
        "javac");
}

TEST_F(Java, BpftraceGetsTheStacksOfAJvmThatRanBeforeTheDaemon) {
    const pid_t pid = start_chain("", "");
    daemon_.emplace();
    const Outcome outcome =
        shell(fmt::format("bpftrace -e 'tracepoint:syscalls:sys_enter_sched_yield /pid == {}/ {{ "
                          "print(ustack); exit(); }}'",
                          pid));
    // Thread.yield, 21 of descend, three more methods and the call stub have no names.
    EXPECT_TRUE(std::regex_search(outcome.output, std::regex("(\\s+0x[0-9a-f]+){26}[^]*JavaMain")))
        << outcome.output;
}

TEST_F(Java, ProfileAsksALiveJvmForItsNames) {
    serve();
    // A JVM shares its counters only if its user has a name.
    ASSERT_EQ(shell("mkdir -p /etc; echo java:x:1234:1234::/:/bin/sh >>/etc/passwd").status, 0);
    const pid_t pid = start_chain("setpriv --reuid 1234 --regid 1234 --clear-groups", "");
    const Outcome outcome =
        shell(fmt::format("sframectl profile --format folded --duration 3 --pid {}", pid));
    EXPECT_THAT(outcome.output, ContainsRegex("JavaMain;[^\n]*Chain.descend[^\n]*Chain.descend"));
    EXPECT_EQ(read_file(directory_ / "out"), "");
    EXPECT_FALSE(exists(fmt::format("/tmp/.attach_pid{}", pid)));
}

// SIGQUIT would kill the first, and make the others print their threads.
TEST_F(Java, ProfileSignalsNoJvmThatMayNotAcceptIt) {
    serve();
    for (const std::string flags :
         {"-Xrs -XX:+DisableAttachMechanism", "-XX:+DisableAttachMechanism",
          "-XX:+DisableAttachMechanism -XX:-UsePerfData"}) {
        const pid_t pid = start_chain("", flags);
        EXPECT_THAT(
            shell(fmt::format("sframectl profile --format folded --duration 1 --pid {}", pid))
                .output,
            HasSubstr("JavaMain"));
        EXPECT_TRUE(exists(fmt::format("/proc/{}/exe", pid))) << flags;
        EXPECT_EQ(read_file(directory_ / "out"), "") << flags;
    }
}

}  // namespace
}  // namespace selftest
