// SPDX-License-Identifier: GPL-2.0-or-later
// sframectl profile, as a user runs it.
#include <fcntl.h>
#include <sys/inotify.h>

#include "profile_fixture.hpp"

namespace selftest {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

std::string line_of(const std::string& marker) {
    return marker + ' ' + source_of(marker);
}

bool gets_supplied_table(const std::string& path) {
    return eventually([&] {
        const auto file = module_file(path);
        return file && file->source == SFRAME_SOURCE_SUPPLIED;
    });
}

TEST_F(Profile, SplitsTimeBetweenTwoCallers) {
    ASSERT_THAT(read_file(subject("profile/split")), Not(HasSubstr(".sframe")));
    const Outcome outcome =
        run({"sframectl", "profile", "-F", "999", "--", subject("profile/split")});
    const Report tree{outcome.status, outcome.output, outcome.output};
    SCOPED_TRACE(tree.text);
    ASSERT_EQ(tree.status, 0);
    const std::string row = "[^\n]*% +";
    EXPECT_THAT(
        tree.text,
        ContainsRegex("%  split\n" + row + "_start\n(" + row + "[^\n]*libc[^\n]*\n)+" + row +
                      line_of("main") + row + line_of("heavy") + row + line_of("work") + "(" + row +
                      ".kernel.\n)?" + row + line_of("light") + row + line_of("work")));
    EXPECT_NEAR(tree.percent(line_of("heavy")), 75, 5);
    EXPECT_NEAR(tree.percent(line_of("light")), 25, 5);
    EXPECT_THAT(tree.messages,
                ContainsRegex("\nsframectl: [0-9]+ samples .*% complete stacks, 0 lost\n$"));
    EXPECT_GT(tree.complete_percent(), 98);
    fmt::print("# heavy {}%, light {}%, complete {}%\n", tree.percent(line_of("heavy")),
               tree.percent(line_of("light")), tree.complete_percent());
}

TEST_F(Profile, TellsApartLibrariesAtOneAddress) {
    Child profiler(
        script("cp one.so two.so $D; exec $PROFILE --format folded -- "
               "./moving plugins $D/one.so $D/two.so 2>$D/log"));
    // They are mapped while it runs, and yet get tables.
    ASSERT_TRUE(gets_supplied_table(directory_ / "one.so"));
    ASSERT_TRUE(gets_supplied_table(directory_ / "two.so"));
    const std::uint64_t goal = module_status().samples + 2000;
    ASSERT_TRUE(eventually([&] { return module_status().samples >= goal; }));

    const int status = profiler.stop(SIGINT);
    const Report stacks = report({status, read_file(directory_ / "log")});
    SCOPED_TRACE(stacks.messages);
    ASSERT_EQ(stacks.status, 128 + SIGINT);
    const double one = stacks.samples(";plugin_one");
    const double two = stacks.samples(";plugin_two");
    EXPECT_NEAR(one / (one + two), 0.75, 0.15);
    EXPECT_GT(stacks.samples(";enter;plugin_one"), enough_samples);
}

TEST_F(Profile, FollowsThreadsChildrenAndExecButNoOneElse) {
    const Child bystander(script("cp split $D/bystander; exec $D/bystander 1000000"));
    ASSERT_TRUE(runs_program(bystander, "bystander"));
    const Report stacks = folded("-- ./moving family bash -c './split 100; exit 7'");
    SCOPED_TRACE(stacks.text);
    EXPECT_EQ(stacks.status, 7);
    EXPECT_GT(stacks.samples("::in_thread(void*);"), enough_samples);
    EXPECT_GT(stacks.samples("::in_child();"), enough_samples);
    EXPECT_GT(stacks.samples(";work"), enough_samples);
    EXPECT_EQ(stacks.samples("bystander"), 0);
}

TEST_F(Profile, NamesCodeInOtherNamespaces) {
    // Here, the same path leads to another program.
    const Report stacks = report(run(script(
        "cp moving $D/inner; $PROFILE --format folded -- unshare -mpf bash -ec "
        "\"mount -t tmpfs none /tmp; mkdir $D; cp split $D/inner; $D/inner 100; ./moving jit\"")));
    SCOPED_TRACE(stacks.messages + stacks.text);
    EXPECT_EQ(stacks.status, 0);
    EXPECT_GT(stacks.samples(";work"), enough_samples);
    EXPECT_GT(stacks.samples(R"(;jit<a>&b\x3b\x1b[2J)"), enough_samples);
}

TEST_F(Profile, AttachesToADeletedProgramAndReportsOnInterrupt) {
    const Child target(script("cp split $D/gone; exec $D/gone 1000000"));
    ASSERT_TRUE(runs_program(target, "gone"));
    check(unlink((directory_ / "gone").c_str()), "unlink");
    const std::string log = directory_ / "log";
    Child profiler(
        script(fmt::format("exec $PROFILE --format folded -p {} 2>$D/log", target.pid())));
    ASSERT_TRUE(eventually([&] { return exists(log) && !read_file(log).empty(); }));
    sleep(2);
    const int status = profiler.stop(SIGINT);
    const Report stacks = report({status, read_file(log)});
    SCOPED_TRACE(stacks.messages + stacks.text);
    ASSERT_EQ(stacks.status, 0);
    EXPECT_GT(stacks.samples(";main;heavy;work"), enough_samples);
    EXPECT_EQ(stacks.samples("gone;"), stacks.samples());
    EXPECT_GT(stacks.complete_percent(), 98);
}

TEST_F(Profile, PassesAnInterruptOnToTheCommand) {
    const Report stacks = folded("-- bash -c './split 100; kill -INT $PPID; exec sleep 1000'");
    EXPECT_EQ(stacks.status, 128 + SIGINT) << stacks.messages;
    EXPECT_GT(stacks.samples(";work"), enough_samples);
}

TEST_F(Profile, LeavesTheCommandsWordsAloneAndDrawsAFlameGraph) {
    const Report graph = report(run(script("$PROFILE --format svg -- printf %s, [a,b] '' -- -p")));
    EXPECT_THAT(graph.messages, testing::StartsWith("[a,b],,--,-p,"));
    EXPECT_THAT(graph.text, HasSubstr(">printf %s, [a,b]  -- -p</text>"));
}

TEST_F(Profile, SamplesEveryProcessBesideADaemon) {
    const Child daemon({"sframectl", "serve"});
    ASSERT_TRUE(eventually([] { return (module_status().flags & SFRAME_STATUS_DAEMON) != 0; }));
    const Child target(script("exec ./split 1000000"));
    ASSERT_TRUE(runs_program(target, "split"));
    const Report stacks = folded("-a -d 2");
    EXPECT_EQ(stacks.status, 0) << stacks.messages;
    EXPECT_GT(stacks.samples("split;_start;"), enough_samples) << stacks.text;
}

TEST_F(Profile, CountsWhatAFullMapLosesAndEndsTheCommandInTime) {
    // The subject has two busy stacks, so one of them is lost whichever is sampled first.
    const Report stacks = folded("--max-stacks 1 -d 2 -- ./split 1000000");
    EXPECT_EQ(stacks.status, 0);
    EXPECT_THAT(stacks.messages, HasSubstr("raise --max-stacks"));
    EXPECT_THAT(stacks.messages, ContainsRegex(", [1-9][0-9]+ lost\n$"));
}

TEST_F(Profile, NeverOpensAMappedDevice) {
    const std::string path = directory_ / "zero";
    ASSERT_EQ(run({"cp", "-a", "/dev/zero", path}).status, 0);
    // The subject inherits this, so that any open after it is the profiler's.
    const sframe::Fd device(check(open(path.c_str(), O_RDONLY), path));
    const sframe::Fd watcher(inotify_init1(IN_NONBLOCK));
    check(inotify_add_watch(watcher.get(), path.c_str(), IN_OPEN), path);

    const Report stacks = folded(fmt::format("-- ./moving device {}", device.get()));
    EXPECT_EQ(stacks.status, 0) << stacks.messages;
    inotify_event event;
    EXPECT_LT(read(watcher.get(), &event, sizeof(event)), 0) << "it was opened";
}

TEST_F(Profile, SaysWhatToDoWhenItCannotStart) {
    expect_refusal(run(script("$PROFILE -p 4194303")), exit_trouble, "no process 4194303");
    expect_refusal(run(script("$PROFILE -- no-such-program")), 127, "no-such-program");
    expect_refusal(run(script("$PROFILE -- ./split.cpp")), 126, "Permission denied");
    expect_refusal(run(script("$PROFILE -a -p 1")), exit_trouble, "one of");
    expect_refusal(run(script("unshare -pf $PROFILE -a")), exit_trouble, "PID namespace");
    expect_refusal(run({"sframectl", "profile", "-a", "-o", "/no/such"}), exit_trouble, "/no/such");
    in_child([] {
        become_user(nobody);
        expect_refusal(run({"sframectl", "profile", "-a"}), exit_trouble, "run as root");
    });
    unload_module();
    expect_refusal(run(script("$PROFILE -a")), exit_trouble, "modprobe sframe_unwind");
    EXPECT_FALSE(exists(directory_ / "report"));
}

}  // namespace
}  // namespace selftest
