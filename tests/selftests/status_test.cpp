// SPDX-License-Identifier: GPL-2.0-or-later
// `sframectl status` for an interval, for a command, and once the daemon has caught up.
#include <gmock/gmock.h>

#include <csignal>

#include <nlohmann/json.hpp>

#include "harness/daemon.hpp"
#include "harness/library.hpp"

namespace selftest {
namespace {

using nlohmann::json;
using testing::HasSubstr;

class Status : public SframectlTest {
protected:
    static void sample_self(int times) {
        Sampler sampler(tracepoint("syscalls/sys_enter_getppid"), getpid());
        for (int i = 0; i < times; i++) {
            getppid();
        }
    }

    json report() const { return json::parse(read_file(report_path_)); }

    TempDir directory_;
    std::string report_path_ = directory_ / "report";
};

TEST_F(Status, CommandsRunCountsOnlyWhatHappensMeanwhile) {
    sample_self(3);
    Child status({"sframectl", "status", "--json", "-o", report_path_, "--", "sh", "-c",
                  "cd $0; : >started; until [ -e end ]; do sleep 0.1; done; exit 7",
                  directory_.path()});
    ASSERT_TRUE(eventually([&] { return exists(directory_ / "started"); }));
    sample_self(5);
    write_file(directory_ / "end", "");
    EXPECT_EQ(status.wait(), 7);
    EXPECT_EQ(report()["samples"], 5);
    EXPECT_GT(report()["seconds"], 0);
}

TEST_F(Status, IntervalLeavesOutEarlierSamples) {
    sample_self(3);
    EXPECT_EQ(run({"sframectl", "status", "--json", "-o", report_path_, "-d", "0.2"}).status, 0);
    EXPECT_EQ(report()["samples"], 0);
    EXPECT_GE(report()["seconds"], 0.2);
}

TEST_F(Status, MissingCommandIsNamed) {
    const Outcome outcome = run({"sframectl", "status", "--", "no-such-program"});
    EXPECT_EQ(outcome.status, 127);
    EXPECT_THAT(outcome.output, HasSubstr("no-such-program"));
}

TEST_F(Status, WaitsForTheDaemon) {
    const Daemon daemon;
    check(kill(daemon.pid(), SIGSTOP), "kill");
    write_file(directory_ / "sh", read_file("/bin/sh"));
    let_files_age();
    ASSERT_EQ(run({directory_ / "sh", "-c", ":"}).status, 0);

    const Outcome late = run({"sframectl", "status", "--wait", "--timeout", "0.2"});
    EXPECT_EQ(late.status, 1);
    EXPECT_THAT(late.output, HasSubstr("still pending"));

    Child status(
        {"sframectl", "status", "--wait", "--timeout", "600", "--json", "-o", report_path_});
    check(kill(daemon.pid(), SIGCONT), "kill");
    EXPECT_EQ(status.wait(), 0);
    EXPECT_EQ(report()["pending_requests"], 0);
}

// Here the daemon is a second away from even being run.
TEST_F(Status, WaitsForADaemonThatIsStarting) {
    reload_module();
    const Child daemon({"sh", "-c", "sleep 1; exec $0 $1 2>/dev/null", "sframectl", "serve"});
    ASSERT_TRUE(eventually([&] {
        return read_file("/proc/" + std::to_string(daemon.pid()) + "/cmdline").find("serve") !=
               std::string::npos;
    }));
    EXPECT_EQ(
        run({"sframectl", "status", "--wait", "--timeout", "600", "--json", "-o", report_path_})
            .status,
        0);
    EXPECT_EQ(report()["daemon"], true);
    EXPECT_TRUE(has_table("[vdso]"));
}

TEST_F(Status, MetricsSayThatThereIsNoModule) {
    write_file(report_path_, "old figures");
    unload_module();
    EXPECT_EQ(run({"sframectl", "status", "--format", "prometheus", "-o", report_path_}).status, 0);
    EXPECT_THAT(read_file(report_path_), testing::EndsWith("\nsframe_module_loaded 0\n"));
}

TEST_F(Status, MetricsGoToAFile) {
    EXPECT_EQ(run({"sframectl", "status", "--format", "prometheus", "-o", report_path_}).output,
              "");
    EXPECT_THAT(read_file(report_path_), HasSubstr("\nsframe_daemon_attached 0\n"));
}

}  // namespace
}  // namespace selftest
