// SPDX-License-Identifier: GPL-2.0-or-later
// Files that `sframe-lint --fix` has repaired, with the module and no daemon.
#include <gmock/gmock.h>

#include <algorithm>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "harness/mount.hpp"
#include "harness/perf.hpp"

namespace selftest {
namespace {

using testing::HasSubstr;

constexpr double nearly_all = 99.5;
// Some stacks must be cut: in `chroot`, and while libgcc overwrites its return address. So that
// their share is the same in each run, the guest's clock counts instructions, and samples are many.
constexpr const char* fast_timer = "-e cpu-clock:u -c 99991";
constexpr int enough_samples = 2000;
constexpr int most_runs = 100;

struct Tally {
    double samples = 0;
    double exact = 0;
    double rooted = 0;  // by perf's names, where the others are the module's counts

    void add(const PerfRun& run, const std::string& root) {
        const nlohmann::json status = nlohmann::json::parse(run.status_json);
        samples += status["samples"].get<double>();
        exact += status["stacks"]["exact"].get<double>();
        rooted += std::ranges::count_if(run.names(), [&](const std::string& stack) {
            return stack.find(root) != std::string::npos;
        });
    }

    double percent(double count) const { return 100 * count / samples; }
};

class Fix : public PerfTest {
protected:
    void SetUp() override {
        PerfTest::SetUp();
        if (!IsSkipped() && !has_program("sframe-lint")) {
            GTEST_SKIP() << "sframe-lint is not on PATH";
        }
    }

    // Copies a program, its libraries and its loader into a root of their own, and fixes them.
    std::string install(const std::string& program, const std::string& options = "") {
        const Outcome outcome = shell(
            fmt::format("set -e; program=$(command -v {1}); cp $program {0}/program;"
                        "if grep -q ld-linux $program; then"
                        "  for file in $(LD_TRACE_LOADED_OBJECTS=1 $program | grep -o '/[^ ]*'); do"
                        "    mkdir -p {0}${{file%/*}}; cp $file {0}$file; done; fi;"
                        "mkdir {0}/dev; : >{0}/dev/null; sframe-lint --fix {2} -q {0}",
                        root_.path(), program, options));
        EXPECT_EQ(outcome.status, 0) << outcome.output;
        let_files_age();
        return "chroot " + root_.path() + " /program ";
    }

    // The module must say that they are exact, and perf must show the frame `root`.
    static void expect_exact(const std::string& command, const std::string& root) {
        Tally tally;
        std::string last_status;
        // One run is enough in the guest, but a real machine is many times as fast.
        for (int runs = 0; runs < most_runs && tally.samples < enough_samples; runs++) {
            const PerfRun run = record(command, fast_timer);
            tally.add(run, root);
            last_status = run.status_json;
        }
        ASSERT_GE(tally.samples, enough_samples);
        fmt::print("# {:.2f}% of {} stacks exact, {:.2f}% through {}\n", tally.percent(tally.exact),
                   tally.samples, tally.percent(tally.rooted), root);
        EXPECT_GE(tally.percent(tally.exact), nearly_all) << last_status;
        // The loader's own work, before main, has another root.
        EXPECT_GE(tally.percent(tally.rooted), 90);
    }

    void expect_exact_program(const std::string& name, const std::string& arguments,
                              const std::string& options = "") {
        if (!has_program(name)) {
            GTEST_SKIP() << name << " is not installed";
        }
        expect_exact(install(name, options) + arguments, "__libc_start_main");
    }

    TempDir root_;
};

TEST_F(Fix, Sqlite) {
    expect_exact_program("sqlite3",
                         ":memory: 'with recursive n(i) as (select 1 union all select i + 1 "
                         "from n where i < 50000) select count(distinct hex(i * i)) from n'");
}

TEST_F(Fix, OpenSsl) {
    expect_exact_program("openssl", "prime -generate -bits 1024");
}

// The kernel must also accept the new segments, those of ld.so among them.
TEST_F(Fix, XzWithLoadableTables) {
    expect_exact_program("xz", "-fk /lib64/ld-linux-x86-64.so.2", "--loadable");
}

TEST_F(Fix, Perl) {
    expect_exact_program("perl", R"(-e '$h{"k$_"} = [split //, $_] for 1 .. 60000')");
}

TEST_F(Fix, Bash) {
    expect_exact_program("bash",
                         "-c 'f() { x=${1}x; }; for ((i = 0; i < 10000; i++)); do f $i; done'");
}

TEST_F(Fix, Rust) {
    if (!exists(runtime("spin-rust"))) {
        GTEST_SKIP() << "rustc is not installed";
    }
    expect_exact(install(runtime("spin-rust")), "__libc_start_main");
}

TEST_F(Fix, StaticProgramThatThrows) {
    const std::string program = root_ / "throws";
    ASSERT_EQ(shell(fmt::format("cp {0} {1} && sframe-lint --fix -q {1}", subject("throws-static"),
                                program))
                  .status,
              0);
    expect_exact(program + " 10000", " main ");
}

TEST_F(Fix, Go) {
    const std::string program = root_ / "go";
    if (!exists(runtime("go-debian"))) {
        GTEST_SKIP() << "Go is not installed";
    }
    ASSERT_EQ(
        shell(fmt::format("cp {0} {1} && sframe-lint --fix -q {1}", runtime("go-debian"), program))
            .status,
        0);
    // Go reads the clock often, in the vDSO, which is no file to fix. This gives that a table.
    ASSERT_EQ(run({"sframectl", "add", subject("stock")}).status, 0);
    expect_exact(program + " leaf", "runtime.goexit");
}

TEST_F(Fix, FullDiskAndReadOnlyFolderLoseNothing) {
    const Mount disk("tmpfs", "size=1m");
    const std::string content = read_file(subject("throws"));
    write_file(disk / "program", content);
    shell("cat /dev/zero >" + disk / "filler");
    const auto expect_refusal = [&](const std::string& cause) {
        const Outcome outcome = run({"sframe-lint", "--fix", disk / "program"});
        EXPECT_EQ(outcome.status, 2);
        EXPECT_THAT(outcome.output, HasSubstr(cause));
        EXPECT_TRUE(read_file(disk / "program") == content);
        EXPECT_EQ(shell("ls -A " + disk.path() + " | xargs").output, "filler program\n");
    };
    expect_refusal("No space left");
    check(mount("", disk.path().c_str(), "", MS_REMOUNT | MS_RDONLY, ""), "remount");
    expect_refusal("Read-only file system");
}

// As nobody, so that the test itself cannot change the system.
TEST_F(Fix, LinkIntoTheSystemIsNotFollowed) {
    ASSERT_EQ(shell("ln -s $(command -v perf) " + root_ / "link").status, 0);
    in_child([&] {
        become_user(nobody);
        EXPECT_THAT(run({"sframe-lint", "--fix", root_ / "link"}).output,
                    HasSubstr("is a link to the system's"));
    });
}

}  // namespace
}  // namespace selftest
