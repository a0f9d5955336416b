// SPDX-License-Identifier: GPL-2.0-or-later
// Real processes give their stacks by backtrace(3), and the source says what the names must be.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/auxv.h>
#include <sys/inotify.h>

#include <algorithm>
#include <climits>
#include <csignal>

#include <fmt/core.h>

#include "base/locate.hpp"
#include "elf/symbols.hpp"
#include "profile/namer.hpp"
#include "profile/report.hpp"
#include "support/ktap.hpp"
#include "support/process.hpp"
#include "symbols/reader.hpp"

namespace sframe::profile {
namespace {

using namespace selftest;
using testing::_;
using testing::Contains;
using testing::ElementsAre;
using testing::MatchesRegex;
using testing::StartsWith;
using Names = std::vector<std::string>;

const std::string specimens = SPECIMENS "/";
constexpr std::uint64_t page = 4096;

std::string at(const std::string& marker) {
    const std::string source = read_file(SFRAME_ROOT "/tests/unit/profile/specimen.cpp");
    const std::string before = source.substr(0, source.find("// " + marker + "\n"));
    return fmt::format(" specimen.cpp:{}", std::ranges::count(before, '\n') + 1);
}

Profile profile_of(const Stack& stack, Tracker& tracker, const Root& last_resort = {}) {
    return name_stacks(place_stacks({stack}, tracker), {last_resort});
}

// Outermost first, without the thread's name.
Names names_of(const Profile& profile) {
    Names names;
    for (const CallTree* node = profile.tree.callees().at(0); !node->callees().empty();) {
        node = node->callees().front();
        names.push_back(describe(*node));
    }
    return names;
}

Names names_of(const Stack& stack, Tracker& tracker) {
    return names_of(profile_of(stack, tracker));
}

Stack stack_at(pid_t pid, std::vector<std::uint64_t> addresses, std::uint64_t time = 0) {
    return {pid, "test", false, std::move(addresses), time, 1};
}

std::string name_at(Tracker& tracker, pid_t pid, std::uint64_t address, std::uint64_t time = 0) {
    return names_of(stack_at(pid, {address}, time), tracker).back();
}

class Naming : public testing::Test {
protected:
    void start(const std::string& program, const char* argument = nullptr) {
        int ends[2];
        check(pipe(ends), "pipe");
        const Fd reader(ends[0]);
        child_.emplace([&] {
            constexpr int output = 3;
            dup2(ends[1], output);
            execl(program.c_str(), "specimen", argument, nullptr);
        });
        close(ends[1]);
        std::vector<std::uint64_t> addresses(page);
        addresses.resize(check(read(reader.get(), addresses.data(), page), "read") /
                         sizeof(std::uint64_t));
        addresses.at(0)--;  // as if sampled within the call of backtrace()
        stack_ = stack_at(child_->pid(), addresses);
    }

    // The process is always gone before its stack is named.
    Names finish(const std::function<void()>& afterwards = [] {}) {
        Tracker tracker;
        tracker.add_process(child_->pid());
        child_.reset();
        afterwards();
        return names_of(stack_, tracker);
    }

    Names names_in(const std::string& program) {
        start(program);
        return finish();
    }

    // Runs a script in a directory that has a copy of the specimen, named "program".
    std::string prepare(const std::string& specimen, const std::string& script) {
        const Outcome outcome = shell(fmt::format("cd '{}'; cp '{}' program; {}", directory_.path(),
                                                  specimens + specimen, script));
        EXPECT_EQ(outcome.status, 0) << outcome.output;
        return directory_ / "program";
    }

    TempDir directory_;
    std::optional<Child> child_;
    Stack stack_;
};

void expect_full_names(Names names) {
    ASSERT_GE(names.size(), 5U);
    // What libc's frames are called depends on whether its debug file is installed.
    names.erase(names.begin() + 1, names.end() - 4);
    EXPECT_THAT(
        names,
        ElementsAre("_start", "main" + at("main"), "void shapes::outer<int>(int&)" + at("outer"),
                    "shapes::folded_in(int) (inlined)" + at("folded_in"), "report" + at("report")));
}

const std::string split_off =
    "objcopy --only-keep-debug --compress-debug-sections program program.debug; strip program; ";
const std::string link_to_debug_file = "objcopy --add-gnu-debuglink=program.debug program; ";
const auto unnamed = MatchesRegex(R"(program\+0x[0-9a-f]+)");

TEST_F(Naming, Pie) {
    expect_full_names(names_in(specimens + "pie"));
}

TEST_F(Naming, NotPie) {
    expect_full_names(names_in(specimens + "no_pie"));
}

TEST_F(Naming, LldLayout) {
    expect_full_names(names_in(specimens + "lld"));
}

TEST_F(Naming, ClangHasNoAddressIndex) {
    expect_full_names(names_in(specimens + "clang"));
}

TEST_F(Naming, FileDeletedBeforeTheReport) {
    const std::string program = prepare("pie", "");
    start(program);
    expect_full_names(finish([&] { unlink(program.c_str()); }));
}

TEST_F(Naming, FileOverwrittenInPlaceGetsNoWrongNames) {
    start(prepare("pie", "touch -d yesterday program"));
    EXPECT_THAT(finish([&] { prepare("lld", ""); }).back(), unnamed);
}

TEST_F(Naming, DebugLinkCheckedByBuildId) {
    expect_full_names(names_in(prepare("pie", split_off + link_to_debug_file)));
}

TEST_F(Naming, DebugLinkCheckedByChecksum) {
    expect_full_names(names_in(prepare(
        "no_pie", split_off + link_to_debug_file + "mkdir .debug; mv program.debug .debug")));
}

TEST_F(Naming, DebugFileOfAnotherBuildIsNotUsed) {
    for (const char* specimen : {"pie", "no_pie"}) {
        const std::string swap = fmt::format("cp '{}lld' program.debug", specimens);
        const std::string script = fmt::format("{}{}{}", split_off, link_to_debug_file, swap);
        EXPECT_THAT(names_in(prepare(specimen, script)).back(), unnamed);
    }
}

TEST_F(Naming, DebugFileByBuildId) {
    const std::string program =
        prepare("pie", split_off +
                           "mkdir -p usr/lib/debug/.build-id/ab; "
                           "ln -s /program.debug usr/lib/debug/.build-id/ab/cdef01.debug");
    const std::uint64_t offset =
        std::stoull(shell("nm " + program + ".debug | grep -w report").output, nullptr, 16);
    const Fd root = locate(directory_.path());
    const Root in_container = [&](const std::string& path) {
        return open_located(locate_in_root(root, path), path);
    };
    const symbols::Frame frame =
        symbols::read_names_in_child(File::open(program), {program, false, {offset}},
                                     {in_container})
            .places.at(offset)
            .frames.front();
    EXPECT_EQ(frame.function, "report");
    EXPECT_THAT(frame.source.file, testing::EndsWith("specimen.cpp"));
}

TEST_F(Naming, MiniDebugInfo) {
    const Names names = names_in(prepare("pie",
                                         "objcopy --only-keep-debug program mini; strip -g mini; "
                                         "xz mini; strip program; "
                                         "objcopy --add-section .gnu_debugdata=mini.xz program"));
    EXPECT_EQ(names.front(), "_start");
    EXPECT_EQ(names.back(), "report");
}

TEST_F(Naming, RustInBothManglings) {
    const Names names = names_in(
        prepare("pie",
                "objcopy -g --redefine-sym main=_RNvCs15kBYyAo9fc_7mycrate7example --redefine-sym "
                "'report=_ZN4core3ptr13drop$LT$T$GT$17h0123456789abcdefE.llvm.123' program"));
    EXPECT_THAT(names, Contains("mycrate::example"));
    EXPECT_EQ(names.back(), "core::ptr::drop<T>");
}

// The reader waits while its parent looks for a debug file, which gives the test its moment.
TEST_F(Naming, ReaderIsConfinedAndItsDeathCostsOnlyThatFilesNames) {
    start(prepare("pie", "strip -g program"));
    Tracker tracker;
    tracker.add_process(child_->pid());
    child_.reset();
    std::string status;
    const Profile profile = profile_of(stack_, tracker, [&](const std::string& path) {
        if (path.ends_with("/ab/cdef01.debug")) {
            const std::string reader = read_file("/proc/thread-self/children");
            status = read_file(fmt::format("/proc/{}/status", std::stoi(reader)));
            kill(std::stoi(reader), SIGKILL);
        }
        return std::nullopt;
    });
    EXPECT_THAT(status, testing::ContainsRegex("\nUid:\t[1-9].*\nCapEff:\t0+\n.*\nSeccomp:\t2\n"));
    EXPECT_THAT(profile.troubles,
                ElementsAre(directory_ / "program: no names: the parser was killed"));
    EXPECT_THAT(names_of(profile).back(), unnamed);
    EXPECT_THAT(names_of(profile), Contains(StartsWith("__libc_start_main")));
}

TEST_F(Naming, NoFileIsBegunAfterTheDeadline) {
    start(specimens + "pie");
    Tracker tracker;
    tracker.add_process(child_->pid());
    const Profile profile = name_stacks(place_stacks({stack_}, tracker), {.deadline = {}});
    EXPECT_THAT(profile.troubles, ElementsAre(testing::HasSubstr("names of 2 files")));
    EXPECT_THAT(names_of(profile).back(), StartsWith("pie+0x"));
}

TEST_F(Naming, ProcessThatHasGoneIsForgotten) {
    start(specimens + "pie");
    Tracker tracker;
    tracker.add_process(child_->pid());
    tracker.add_process(getpid());
    child_.reset();
    tracker.note_exits();
    const PlacedStacks placed = place_stacks({stack_}, tracker);
    tracker.forget_before(UINT64_MAX);
    EXPECT_THAT(tracker.timeline().processes(), ElementsAre(getpid()));
    expect_full_names(names_of(name_stacks(placed)));
}

TEST_F(Naming, DwarfSharedByDwz) {
    if (!has_program("dwz")) {
        GTEST_SKIP() << "dwz is not installed";
    }
    const std::string program = prepare("pie", "cp program twin; dwz -m common program twin");
    expect_full_names(names_in(program));
    unlink((directory_ / "common").c_str());
    EXPECT_EQ(names_in(program).back(), "report");
}

TEST_F(Naming, StrippedFunctionIsNamedByItsOffsetInTheFile) {
    const std::string offset =
        shell("objdump -dF " + specimens +
              R"(lld | sed -n 's/^[0-9a-f]* <report> (File Offset: \(.*\)):/\1/p' | tr -d '\n')")
            .output;
    const Names names = names_in(prepare("lld", "strip program"));
    EXPECT_EQ(names.back(), "program+" + offset);
    EXPECT_THAT(names.front(), unnamed);
}

TEST_F(Naming, InterruptedFrameIsNotTakenForACaller) {
    start(specimens + "pie", "trap");
    const Names names = finish();
    EXPECT_EQ(names.front(), "_start");
    EXPECT_THAT(names, Contains(StartsWith("trap ")));
}

TEST_F(Naming, StackCutShortIsMarked) {
    start(specimens + "pie");
    stack_.addresses.resize(2);
    stack_.in_kernel = true;
    stack_.end = SFRAME_END_NO_RULE;
    EXPECT_THAT(finish(), ElementsAre("[incomplete]", _, _, StartsWith("report"), "[kernel]"));
}

TEST_F(Naming, RunOfGuessesIsMarkedOnceAndBlamedOnItsFile) {
    start(specimens + "pie");
    stack_.first_gap = 1;
    stack_.last_gap = 2;
    stack_.blame = SFRAME_BLAME_NO_RULE;
    stack_.blamed_file = 7;
    Tracker tracker;
    tracker.add_process(child_->pid());
    const Names names = names_of(stack_, tracker);
    EXPECT_THAT(Names(names.end() - 5, names.end()),
                ElementsAre(StartsWith("main"), "[guessed]", _, _, StartsWith("report")));
    EXPECT_EQ(std::ranges::count(names, "[guessed]"), 1);
    const Profile profile = profile_of(stack_, tracker);
    EXPECT_EQ(profile.stacks.guessed, 1);
    EXPECT_EQ(profile.blame.at({SFRAME_BLAME_NO_RULE, 7}).guessed, 1);
}

TEST(Tracker, SampleWithinExecHasNoUserStack) {
    Tracker tracker;
    Stack stack = stack_at(INT_MAX, {page});
    stack.in_kernel = true;
    stack.end = STACKS_NOT_WALKED;
    EXPECT_THAT(names_of(stack, tracker), ElementsAre("[kernel]"));
    EXPECT_EQ(profile_of(stack, tracker).stacks.total(), 0U);
}

TEST(Tracker, Vdso) {
    const std::uint64_t start = getauxval(AT_SYSINFO_EHDR);
    const ElfFile vdso(own_vdso());
    const std::vector<Symbol> functions = function_symbols(vdso);
    const auto getcpu = std::ranges::find(functions, "getcpu", &Symbol::name);
    ASSERT_NE(getcpu, functions.end());
    Tracker tracker;
    tracker.add_process(getpid());
    EXPECT_THAT(name_at(tracker, getpid(), start + getcpu->address), StartsWith("getcpu"));
}

TEST(Tracker, JitMap) {
    const std::string path = fmt::format("/tmp/perf-{}.map", getpid());
    Tracker tracker;
    tracker.add_mapping(0, getpid(), {page, 2 * page, 0, nullptr}, {0, 0, "//anon"});
    write_file(path, "1000 100 old\nrubbish\n1200 0 empty\n0x1080 0x10 JS:*new one\n1300 8 last");
    EXPECT_EQ(name_at(tracker, getpid(), 0x108f), "JS:*new one");
    EXPECT_EQ(name_at(tracker, getpid(), 0x1300), "last");
    EXPECT_EQ(name_at(tracker, getpid(), 0x1000), "[anon]+0x1000");
    EXPECT_EQ(name_at(tracker, getpid(), 0x1200), "[anon]+0x1000");
    EXPECT_EQ(name_at(tracker, getpid(), 0x2000), "[unknown]");
    unlink(path.c_str());
}

TEST(Tracker, StackIsReadAgainstTheMappingsOfItsTime) {
    constexpr pid_t parent = INT_MAX;
    constexpr pid_t child = INT_MAX - 1;
    Tracker tracker;
    tracker.timeline().add(50, parent, Exec{});
    tracker.add_mapping(30, parent, {0x2000, 0x3000, 0, nullptr}, {1, 2, "/second.so"});
    tracker.timeline().add(20, child, Fork{parent});
    tracker.add_mapping(10, parent, {0x1000, 0x4000, 0x100, nullptr}, {1, 1, "/first.so"});

    EXPECT_EQ(name_at(tracker, parent, 0x2008, 25), "first.so+0x1108");
    EXPECT_EQ(name_at(tracker, parent, 0x2008, 35), "second.so+0x8");
    EXPECT_EQ(name_at(tracker, parent, 0x1008, 35), "first.so+0x108");
    EXPECT_EQ(name_at(tracker, parent, 0x3008, 35), "first.so+0x2108");
    EXPECT_EQ(name_at(tracker, parent, 0x2008, 55), "[unknown]");
    EXPECT_EQ(name_at(tracker, child, 0x2008, 55), "first.so+0x1108");
}

TEST(Tracker, FileOfAnExitedProcessMustHaveTheSameInode) {
    const std::string path = specimens + "pie";
    struct stat status {};
    check(stat(path.c_str(), &status), path);
    for (const ino_t error : {0, 1}) {
        MappedFile file({status.st_dev, status.st_ino + error, path});
        file.open(INT_MAX, page, 2 * page);
        EXPECT_EQ(file.contents() != nullptr, error == 0);
    }
}

// Unlike a device, a FIFO can be made by anyone.
TEST(Tracker, OpensOnlyRegularFiles) {
    const TempDir directory;
    const std::string path = directory / "fifo";
    check(mkfifo(path.c_str(), S_IRWXU), path);
    const Fd handle = locate(path);
    const Fd watcher(inotify_init1(IN_NONBLOCK));
    check(inotify_add_watch(watcher.get(), path.c_str(), IN_OPEN), path);

    EXPECT_FALSE(open_located(handle, path));
    inotify_event event;
    EXPECT_LT(read(watcher.get(), &event, sizeof(event)), 0) << "it was opened";
    EXPECT_FALSE(open_located(locate("/proc/self/status"), "status"));
}

}  // namespace
}  // namespace sframe::profile

int main(int argc, char** argv) {
    sframe::symbols::become_reader_if_asked(argc, argv);
    return selftest::run_cases(argc, argv);
}
