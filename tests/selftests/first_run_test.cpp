// SPDX-License-Identifier: GPL-2.0-or-later
// Programs that the daemon has never seen, under a profiler that has started them.
#include <gmock/gmock.h>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "harness/perf.hpp"

namespace selftest {
namespace {

using FirstRun = PerfTest;

TEST_F(FirstRun, ProgramsThatAreMadeRunAndDeleted) {
    const Daemon daemon;
    const TempDir directory;
    const PerfRun run = record(fmt::format(
        "bash -ec 'cd {}; for i in {{1..40}}; do cp {} new$i; ./new$i 5; rm new$i; done'",
        directory.path(), subject("spin-plain")));
    const auto status = nlohmann::json::parse(run.status_json);
    const double percent =
        100 * status["stacks"]["exact"].get<double>() / status["samples"].get<double>();
    fmt::print("# {:.2f}% of {} stacks exact, after {} waits\n", percent, run.stacks.size(),
               status["waits"].dump());
    EXPECT_GE(percent, 99) << status["causes"];
    EXPECT_GE(status["waits"], 40);
    EXPECT_GE(run.stacks.size(), 200);
}

}  // namespace
}  // namespace selftest
