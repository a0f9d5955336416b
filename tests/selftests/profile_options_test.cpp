// SPDX-License-Identifier: GPL-2.0-or-later
// What `sframectl profile` can measure, whom, and where its reports go.
#include <sys/stat.h>

#include <filesystem>
#include <regex>

#include "profile_fixture.hpp"

namespace selftest {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

const std::string off_cpu = "sframectl profile --off-cpu --format folded -o $D/report ";
// A shell function: how many periods a continuous run has written, by its messages in $D/log.
const std::string count_periods = "touch $D/log; periods() { grep -c ' lost$' $D/log || true; }";

uid_t owner_of(const std::string& path) {
    struct stat status {};
    check(lstat(path.c_str(), &status), path);
    return status.st_uid;
}

TEST_F(Profile, OffCpuTimeRunsFromStartToTheKernelsFunction) {
    const Report stacks = report(run(script(off_cpu + "-- ./naps 5")));
    SCOPED_TRACE(stacks.messages + stacks.text);
    ASSERT_EQ(stacks.status, 0);
    const double in_long = stacks.samples(";long_nap;");
    const double in_short = stacks.samples(";short_nap;");
    EXPECT_GE(in_long, 5 * 290'000) << "in microseconds";
    EXPECT_NEAR(in_long / (in_long + in_short), std::stod(stacks.messages), 0.03);
    for (const std::string nap : {"long_nap", "short_nap"}) {
        EXPECT_THAT(stacks.text, ContainsRegex("naps;_start;[^\n]*;main;" + nap +
                                               ";[^\n]*;.kernel.;[^\n]*;do_nanosleep "));
    }
    EXPECT_THAT(stacks.text, Not(HasSubstr("bpf_")));
    EXPECT_THAT(stacks.messages, ContainsRegex(" s blocked .off-cpu., 100.0% complete"));
    fmt::print("# {} us in long_nap, {} in short_nap\n", in_long, in_short);
}

TEST_F(Profile, OffCpuCountsAWaitThatHasNotEnded) {
    const Report stacks = report(run(script(off_cpu + "-d 5 -- sleep 1000")));
    EXPECT_GT(stacks.samples(";do_nanosleep "), 0) << stacks.messages << stacks.text;
}

TEST_F(Profile, OffCpuShowsWhereAStuckProcessWaits) {
    const Child stuck([] { sleep(1'000'000); });
    ASSERT_TRUE(eventually([&] {
        return read_file(fmt::format("/proc/{}/stat", stuck.pid())).find(") S ") !=
               std::string::npos;
    }));
    const Report stacks =
        report(run(script(fmt::format("{} --format flat -d 1 -p {}", off_cpu, stuck.pid()))));
    SCOPED_TRACE(stacks.messages + stacks.text);
    EXPECT_GE(stacks.samples(), 1'000'000) << "in microseconds";
    EXPECT_THAT(
        stacks.text,
        ContainsRegex(
            ";.blocked before the start.;[^;]*nanosleep[^;]*;.kernel.;.*nanosleep [0-9]+\n"));
    EXPECT_THAT(stacks.messages, ContainsRegex("100.0% of the time is in waits that began before"));
    EXPECT_THAT(stacks.messages,
                ContainsRegex("By self time\n[^\n]*\n[^\n]*%  (do|hrtimer)_nanosleep\n"));
}

// Much of this loop is spent in exec, where a process has no stack to walk.
TEST_F(Profile, GivesTheSameAccountAsStatus) {
    const Daemon daemon;
    const Report stacks =
        report(run(script("sframectl status --wait -- $PROFILE -- bash -c 'for i in {1..50}; do cp "
                          "split $D/new; $D/new 0; rm $D/new; done'")));
    SCOPED_TRACE(stacks.messages);
    const auto share_after = [&](const std::string& label) {
        return std::stod(stacks.messages.substr(stacks.messages.find(label) + label.size()));
    };
    double unreadable = 0;
#ifdef __aarch64__
    // After a fork, a stack page is unmapped while it is copied. The emulator spends long there.
    std::smatch match;
    if (std::regex_search(stacks.messages, match, std::regex("([0-9.]+)% cut by stack memory"))) {
        unreadable = std::stod(match[1]);
    }
#endif
    EXPECT_GE(share_after("sframectl: stacks: ") + unreadable, 99);
    EXPECT_GE(share_after("\nStacks ") + unreadable, 99);
    EXPECT_THAT(stacks.messages, HasSubstr("of the profile was left to the kernel's walker"));
}

TEST_F(Profile, SaysWhereNamesAreMissing) {
    EXPECT_THAT(folded("-- ./split-stripped 100").messages,
                ContainsRegex("of frames have no name, most of them in [^ ]*/split-stripped; "
                              "install its debug package"));
}

TEST_F(Profile, KernelFramesOnlyOnRequest) {
    const std::string command = "-- dd if=/dev/urandom of=/dev/null bs=1M count=20";
    EXPECT_GT(folded("--kernel " + command).samples(";vfs_read;"), enough_samples);
    const Report plain = folded(command);
    EXPECT_GT(plain.samples(";[kernel] "), enough_samples);
    EXPECT_EQ(plain.samples("[kernel];"), 0);
}

TEST_F(Profile, WritesSeveralFormatsInOneRun) {
    const Report stacks = folded("--format svg,pprof,flat -o $D/svg -o $D/pprof -- ./split 100");
    ASSERT_EQ(stacks.status, 0) << stacks.messages;
    EXPECT_GT(stacks.samples(";main;heavy;work"), enough_samples);
    EXPECT_THAT(read_file(directory_ / "svg"), HasSubstr(">heavy</text>"));
    EXPECT_THAT(run({"zcat", directory_ / "pprof"}).output, HasSubstr("heavy"));
    EXPECT_THAT(stacks.messages,
                ContainsRegex("By self time\n[^\n]*\n[^\n]*%  work\n +[0-9]+% from heavy"));
}

TEST_F(Profile, SamplesSeveralProcesses) {
    const Child first(script("cp split $D/first; exec $D/first 1000000"));
    const Child second(script("cp split $D/second; exec $D/second 1000000"));
    const Child third(script("cp split $D/third; exec $D/third 1000000"));
    ASSERT_TRUE(runs_program(first, "first") && runs_program(second, "second") &&
                runs_program(third, "third"));
    const Report stacks = folded(fmt::format("-d 3 -p '{} {}'", first.pid(), second.pid()));
    EXPECT_GT(stacks.samples("first;_start;"), enough_samples) << stacks.messages;
    EXPECT_GT(stacks.samples("second;_start;"), enough_samples);
    EXPECT_EQ(stacks.samples("third"), 0);
}

TEST_F(Profile, SamplesACgroupAndWhatJoinsIt) {
    const Child outsider(script("cp split $D/outsider; exec $D/outsider 1000000"));
    ASSERT_TRUE(runs_program(outsider, "outsider"));
    const Report stacks = report(run(script(R"(
        mkdir $D/groups; mount -t cgroup2 none $D/groups; G=$D/groups/profiled; mkdir -p $G/below
        trap 'set +e; kill $early; wait; rmdir $G/below $G; umount $D/groups' EXIT
        cp split $D/early; cp split $D/late
        (echo 0 >$G/below/cgroup.procs; exec $D/early 1000000) & early=$!
        $PROFILE --format folded,pprof -o $D/pprof --cgroup $G 2>$D/log & profiler=$!
        until [ -s $D/log ]; do sleep 0.1; done
        (echo 0 >$G/cgroup.procs; exec $D/late 200)
        kill -TERM $profiler; wait $profiler)")));
    SCOPED_TRACE(stacks.messages + stacks.text);
    EXPECT_EQ(stacks.status, 0);
    EXPECT_GT(stacks.samples("early;_start;"), enough_samples);
    EXPECT_THAT(run({"zcat", directory_ / "pprof"}).output, HasSubstr("/profiled/below"));
    EXPECT_THAT(stacks.text, ContainsRegex("late;[^\n]*work"));
    EXPECT_EQ(stacks.samples("outsider"), 0);
}

TEST_F(Profile, UserRunsTheCommandAndGetsTheReportButCannotRedirectIt) {
    write_file(directory_ / "precious", "kept");
    const Report stacks = report(run(script(R"(
        mkdir -m 777 $D/theirs
        $PROFILE --format folded,tree -o $D/theirs/tree --user 1234 -- bash -c "
            grep -E '^(Uid|Gid|CapEff)' /proc/self/status; ln -s $D/precious $D/theirs/tree; ./split 100")")));
    EXPECT_THAT(stacks.messages,
                StartsWith("Uid:\t1234\t1234\t1234\t1234\nGid:\t1234\t1234\t1234\t1234\n"
                           "CapEff:\t0000000000000000\n"));
    EXPECT_GT(stacks.samples(";work"), enough_samples);
    EXPECT_EQ(owner_of(directory_ / "report"), 1234);
    EXPECT_THAT(read_file(directory_ / "theirs/tree"), HasSubstr("FUNCTION"));
    EXPECT_EQ(read_file(directory_ / "precious"), "kept");
    EXPECT_EQ(owner_of(directory_ / "precious"), 0);
}

// The rate is low because -a samples the profiler too, and under KASAN it then takes minutes to
// fetch each period's stacks from the kernel.
TEST_F(Profile, ContinuousRunKeepsTheLastFilesAndNoGoneProgram) {
    const Outcome outcome = run(script(count_periods + R"(
        mkdir $D/out; touch $D/out/notes; cp split $D/gone
        sframectl profile -a -F 49 --every 1 --keep 3 -o $D/out 2>$D/log & profiler=$!
        until [ -s $D/log ]; do sleep 0.1; done
        $D/gone 100
        goal=$(($(periods) + 4))
        until [ $(periods) -ge $goal ]; do ./split 20; done
        ls -l /proc/$profiler/fd || true  # one can be closed meanwhile
        kill -TERM $profiler; wait $profiler
        zcat $D/out/*.pb.gz >$D/all)"));
    ASSERT_EQ(outcome.status, 0) << outcome.output;
    EXPECT_THAT(outcome.output, HasSubstr("/dev/sframe_unwind"));
    EXPECT_THAT(outcome.output, Not(HasSubstr("/gone")));
    const std::filesystem::directory_iterator files(directory_ / "out");
    EXPECT_EQ(std::distance(begin(files), end(files)), 4);
    EXPECT_TRUE(exists(directory_ / "out/notes"));
    const std::string kept = read_file(directory_ / "all");
    const std::string log = read_file(directory_ / "log");
    EXPECT_TRUE(kept.find("profile/split") != std::string::npos) << log;
    EXPECT_TRUE(kept.find("/gone") == std::string::npos);
    // A slow guest can use up a period's time for names, and must then say so.
    if (kept.find("heavy") == std::string::npos) {
        EXPECT_THAT(log, HasSubstr("no time to read the names"));
    }
}

TEST_F(Profile, ContinuousRunNamesAPeriodWhileItSamplesTheNext) {
    const Child split(script("exec ./split 1000000"));
    ASSERT_TRUE(runs_program(split, "split"));
    const Outcome outcome = run(script(count_periods + "; PID=" + std::to_string(split.pid()) + R"(
        mkdir $D/out
        sframectl profile -p $PID --every 1 --keep 3 -o $D/out 2>$D/log & profiler=$!
        until [ $(periods) -ge 5 ]; do sleep 0.5; done
        kill -TERM $profiler; wait $profiler
        set -- $D/out/*.pb.gz; zcat $1 >$D/oldest)"));
    ASSERT_EQ(outcome.status, 0) << outcome.output;
    EXPECT_TRUE(read_file(directory_ / "oldest").find("heavy") != std::string::npos)
        << read_file(directory_ / "log");
}

TEST_F(Profile, OwnChildIsNotSampledBeforeItsExec) {
    for (int round = 0; round < 3; round++) {
        const Report stacks = report(
            run(script("sframectl profile -F 4999 --format folded -o $D/report -- ./split 5")));
        EXPECT_GT(stacks.samples("split;"), 0) << stacks.messages;
        EXPECT_EQ(stacks.samples("sframectl"), 0) << stacks.text;
    }
}

TEST_F(Profile, TellsOfATableThatItsServerCouldNotSupply) {
    ASSERT_EQ(folded("-- bash -c './split 1; true'").status, 0);
    set_parameter("max_file_bytes", 1);
    const Report stacks =
        report(run(script("cp split $D/late; $PROFILE -- bash -c \"$D/late; true\"")));
    reload_module();
    EXPECT_THAT(stacks.messages, HasSubstr("sframectl: " + directory_ / "late: "));
}

TEST_F(Profile, ProcessThatNeverRanHasNoShareOfCompleteStacks) {
    const Child stopped([] { raise(SIGSTOP); });
    stopped.wait_until_stopped();
    const Report stacks = folded(fmt::format("-d 0.2 -p {}", stopped.pid()));
    EXPECT_THAT(stacks.messages, ContainsRegex("0 samples .*, no user stacks, 0 lost\n$"));
}

TEST_F(Profile, RaisesItsOwnDescriptorLimitAlone) {
    const Report stacks = report(run(script("ulimit -Sn 14; $PROFILE -- bash -c 'ulimit -Sn'")));
    EXPECT_EQ(stacks.status, 0);
    EXPECT_THAT(stacks.messages, StartsWith("14\n"));
}

TEST_F(Profile, RefusesOptionsThatCannotBeMet) {
    const std::pair<const char*, const char*> cases[] = {
        {"-a --format tree,flat,svg", "one -o for each format"},
        {"-a --format tree,flat -o $D/./report", "two formats"},
        {"-a --every 1 --format svg", "pprof files alone"},
        {"-p 1,x", "process ids"},
        {"-p ''", "process ids"},
        {"--cgroup /tmp", "not a version 2 cgroup"},
        {"--user no-such-user -- true", "no user 'no-such-user'"},
    };
    for (const auto& [arguments, advice] : cases) {
        expect_refusal(run(script(std::string("$PROFILE ") + arguments)), exit_trouble, advice);
    }
    EXPECT_FALSE(exists(directory_ / "report"));
}

}  // namespace
}  // namespace selftest
