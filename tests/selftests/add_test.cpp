// SPDX-License-Identifier: GPL-2.0-or-later
// After `sframectl add`, programs with no .sframe have whole and right stacks.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>

#include "harness/daemon.hpp"
#include "harness/library.hpp"
#include "harness/sampler.hpp"

namespace selftest {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Add : public SframectlTest {
protected:
    static std::string add(const std::string& path) {
        const Outcome outcome = run({"sframectl", "add", path});
        EXPECT_EQ(outcome.status, 0) << outcome.output;
        return outcome.output;
    }

    static std::string expect_right(const std::string& program, const std::string& situation) {
        const Outcome outcome = run({program, situation});
        EXPECT_EQ(outcome.status, 0) << program << " " << situation << "\n" << outcome.output;
        return outcome.output;
    }

    static void expect_all_situations_right(const std::string& program) {
        EXPECT_EQ(run({program, "qsort"}).status, 1) << "it must need a table";
        expect_all_situations_right_once_added(program);
    }

    static void expect_all_situations_right_once_added(const std::string& program) {
        add(program);
        for (const char* situation :
             {"qsort", "signal", "stack_below", "stack_above", "thread", "realigned"}) {
            expect_right(program, situation);
        }
    }

    static std::string step_through(const std::string& path, const char* program = "stepper") {
        const auto file = module_file(subject(program));
        if (!file || file->source != SFRAME_SOURCE_SUPPLIED) {
            add(subject(program));
        }
        return expect_right(subject(program), path);
    }
};

TEST_F(Add, StatusNamesTheFileThatCutsStacksShort) {
    reload_module();
    run({subject("stock"), "qsort"});
    EXPECT_THAT(run({"sframectl", "status"}).output,
                ContainsRegex("^Stacks +0.0% exact.*100.0% +[^ ]*/stock .it has no table"));
    EXPECT_THAT(run({"sframectl", "status", "--json"}).output,
                ContainsRegex("\"incomplete_stacks\": [1-9]"));

    add(subject("stock"));
    expect_right(subject("stock"), "qsort");
    const std::string status = run({"sframectl", "status"}).output;
    EXPECT_THAT(status, HasSubstr("/stock (sampled before its table was ready"));
    EXPECT_THAT(status, Not(HasSubstr("it has no table")));
}

TEST_F(Add, ProgramWithNoSframe) {
    reload_module();
    expect_all_situations_right(subject("stock"));
    const sframe_status before = module_status();
    expect_right(subject("stock"), "thread");
    EXPECT_GT(module_status().ends[SFRAME_END_OUTERMOST], before.ends[SFRAME_END_OUTERMOST]);
    EXPECT_THAT(add(subject("stock")), Not(HasSubstr(": supplied")));
}

TEST_F(Add, TableSurvivesMemoryPressure) {
    const TempDir directory;
    const std::string program = write_aged(directory / "program", read_file(subject("stock")));
    add(program);
    drop_caches();
    expect_right(program, "qsort");
}

TEST_F(Add, RunningProcessKeepsItsTableAfterAChmod) {
    const TempDir directory;
    const std::string program = write_aged(directory / "program", read_file(subject("stock")));
    add(program);
    Child child({program, "--stop", "qsort"});
    child.wait_until_stopped();
    EXPECT_EQ(shell("chmod 555 " + program).status, 0);
    read_all_processes_again();
    EXPECT_EQ(child.stop(SIGCONT), 0);
}

TEST_F(Add, TableDoesNotSurviveNewCodeUnderTheOldTimes) {
    const TempDir directory;
    const std::string path = write_aged(directory / "hop.so", read_file(subject("v1/hop.so")));
    add(path);
    ASSERT_EQ(module_file(path).value().source, SFRAME_SOURCE_SUPPLIED);
    const auto written = std::filesystem::last_write_time(path);
    write_file(path, read_file(subject("hop-large.so")));
    std::filesystem::last_write_time(path, written);
    let_files_age();
    EXPECT_EQ(Library(path).difference(), "");
}

TEST_F(Add, ProgramLinkedByLld) {
    expect_all_situations_right(subject("stock-lld"));
}

#ifdef __aarch64__
TEST_F(Add, ProgramWithSignedReturnAddresses) {
    expect_all_situations_right(subject("stock-signed"));
    step_through("realigned", "stepper-signed");
}

TEST_F(Add, ProgramWithFramePointers) {
    expect_all_situations_right_once_added(subject("stock-fp"));
}

TEST_F(Add, FrameOfScalableVectors) {
    for (const char* program : {"stock", "stock-fp", "stock-signed"}) {
        add(subject(program));
        expect_right(subject(program), "scalable");
    }
}
#endif

// Only for x86-64 does GNU ld describe its PLT, and Debian 12's loader its resolver rightly.
TEST_F(Add, PltAndResolverAtEveryInstruction) {
    const std::string summary = step_through("first_call");
    EXPECT_THAT(summary, ContainsRegex("[0-9]{3} steps"));
#ifdef __x86_64__
    EXPECT_THAT(summary, HasSubstr(" 0 without CFI"));
#endif
}

TEST_F(Add, LldPltAtEveryInstruction) {
    const std::string summary = step_through("first_call", "stepper-lld");
    EXPECT_THAT(summary, ContainsRegex(", [1-9][0-9]* without CFI"));
#ifdef __x86_64__
    EXPECT_THAT(summary, ContainsRegex(", [1-9][0-9]? without CFI"));
#endif
}

TEST_F(Add, VdsoAtEveryInstruction) {
    step_through("vdso");
}

TEST_F(Add, RealignmentAtEveryInstruction) {
    step_through("realigned");
}

// On arm64 their CFI loses SP, and backtrace(3) crashes there.
#ifdef __x86_64__
TEST_F(Add, LongjmpAndSetcontextAtEveryInstruction) {
    step_through("longjmp");
    step_through("setcontext");
}
#endif

TEST_F(Add, HandWrittenFramesAtEveryInstruction) {
    EXPECT_THAT(step_through("odd_frames"), HasSubstr(" 0 without CFI"));
}

TEST_F(Add, Vfork) {
    step_through("vfork");
}

TEST_F(Add, EverySystemCallFromTheLoadersEntryToExit) {
    const std::string program = subject("throws");
    add(program);
    Child child([&] {
        raise(SIGSTOP);
        execl(program.c_str(), program.c_str(), "1", nullptr);
    });
    check(waitpid(child.pid(), nullptr, WUNTRACED), "waitpid");
    perf_event_attr event = tracepoint("raw_syscalls/sys_enter");
    event.disabled = 1;
    event.enable_on_exec = 1;
    Sampler sampler(event, child.pid());
    const std::uint64_t before = module_status().ends[SFRAME_END_OUTERMOST];
    ASSERT_EQ(child.stop(SIGCONT), 0);

    const std::size_t samples = sampler.take().size();
    EXPECT_GT(samples, 20);
    EXPECT_EQ(module_status().ends[SFRAME_END_OUTERMOST] - before, samples);
}

TEST_F(Add, WaitsForAFileThatIsStillBeingWritten) {
    const TempDir directory;
    const std::string program = directory / "fresh";
    write_file(program, read_file(subject("stock")));
    // While it has a writable mapping, the module shares no table for it.
    sframe::Fd file(check(open(program.c_str(), O_RDWR | O_CLOEXEC), program));
    void* mapping = mmap(nullptr, 1, PROT_WRITE, MAP_SHARED, file.get(), 0);
    ASSERT_NE(mapping, MAP_FAILED);
    file.reset();

    Child adding({"sh", "-c", "exec sframectl add $0 >/dev/null", program});
    EXPECT_TRUE(eventually([&] { return module_file(program).has_value(); }));
    munmap(mapping, 1);
    EXPECT_EQ(adding.wait(), 0);
    expect_right(program, "qsort");
}

TEST_F(Add, ProcessThatIsRunningAlready) {
    const TempDir directory;
    write_file(directory / "running", read_file(subject("stock")));
    Child child({directory / "running", "--stop", "qsort"});
    check(waitpid(child.pid(), nullptr, WUNTRACED), "waitpid");
    EXPECT_EQ(shell("touch " + directory / "running").status, 0);
    add(directory / "running");
    EXPECT_EQ(child.stop(SIGCONT), 0);
}

TEST_F(Add, FindsLibrariesByOriginAndReportsAMissingOne) {
    const TempDir directory;
    write_file(directory / "program", read_file(subject("needs-hop")));
    const Outcome missing = run({"sframectl", "add", directory / "program"});
    EXPECT_EQ(missing.status, 1);
    EXPECT_THAT(missing.output, HasSubstr("needs hop-small.so, which was not found"));

    write_file(directory / "hop-small.so", read_file(subject("hop-small.so")));
    EXPECT_THAT(add(directory / "program"), HasSubstr(directory / "hop-small.so: supplied"));
}

TEST_F(Add, FindsALibraryThatIsNamedOrInTheEnvironment) {
    const TempDir directory;
    const TempDir elsewhere;
    const std::string program = directory / "program";
    const std::string library = elsewhere / "hop-small.so";
    write_file(program, read_file(subject("needs-hop")));
    write_file(library, read_file(subject("hop-small.so")));
    const Outcome listed = run({"env", "LD_LIBRARY_PATH=/none;$ORIGIN/../.." + elsewhere.path(),
                                "sframectl", "add", program});
    EXPECT_EQ(listed.status, 0) << listed.output;
    EXPECT_THAT(listed.output, HasSubstr(library + ": supplied"));

    const Outcome named = run({"sframectl", "add", program, library});
    EXPECT_EQ(named.status, 0) << named.output;
}

TEST_F(Add, BadFilesDoNotStopTheOthers) {
    const TempDir directory;
    write_file(directory / "script", "#!/bin/sh\n");
    write_file(directory / "good.so", read_file(subject("hop-small.so")));
    const Outcome outcome = run({"sframectl", "add", directory / "script", directory / "missing",
                                 "/dev/null", directory / "good.so"});
    EXPECT_EQ(outcome.status, 1);
    for (const char* line : {"script: is not an ELF file", "missing: cannot open",
                             "/dev/null: is a device", "good.so: supplied"}) {
        EXPECT_THAT(outcome.output, HasSubstr(line));
    }
}

TEST_F(Add, NeedsRootAndTheModule) {
    const auto expect_refusal = [](const char* message) {
        const Outcome outcome = run({"sframectl", "add", subject("stock")});
        EXPECT_EQ(outcome.status, 2);
        EXPECT_THAT(outcome.output, HasSubstr(message));
    };
    in_child([&] {
        become_user(nobody);
        expect_refusal("run as root");
    });
    unload_module();
    expect_refusal("the module is not loaded");
}

}  // namespace
}  // namespace selftest
