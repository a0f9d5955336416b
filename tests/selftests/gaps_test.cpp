// SPDX-License-Identifier: GPL-2.0-or-later
// Plain `perf record -g` after `sframectl add`, where .eh_frame is missing or wrong.
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>

#include <array>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "harness/perf.hpp"

namespace selftest {
namespace {

#ifdef __aarch64__
// Debian 12's C library has no clone3() here. Its posix_spawn() and musl's entry code jump rather
// than call.
const std::string entering_clone = "-e syscalls:sys_enter_clone";
constexpr int clone_number = SYS_clone;
const std::string spawner = "[^ ]+";
const std::string musl_root = "libc_start_main_stage2";
#else
const std::string entering_clone = "-e syscalls:sys_enter_clone3";
constexpr int clone_number = SYS_clone3;
const std::string spawner = "posix_spawn";
const std::string musl_root = "([^ ]+ ){1,2}_start";
#endif

std::string leaving_clone(const std::string& result) {
    return "-e raw_syscalls:sys_exit --filter 'id == " + std::to_string(clone_number) + " && ret " +
           result + "'";
}

#ifdef __aarch64__
// A new task passes no tracepoint here, so a probe stands after the system call.
std::string child_leaving_clone() {
    constexpr std::uint32_t svc = 0xd4000001;
    const auto* code = static_cast<const std::uint32_t*>(dlsym(RTLD_DEFAULT, "clone"));
    Dl_info libc{};
    dladdr(code, &libc);
    while (*code++ != svc) {
    }
    const auto offset = reinterpret_cast<const char*>(code) - static_cast<char*>(libc.dli_fbase);
    write_file("/sys/kernel/tracing/uprobe_events",
               fmt::format("p:selftest/cloned {}:{:#x} result=%x0:s64", libc.dli_fname, offset));
    return "-e selftest:cloned --filter 'result == 0'";
}
#else
std::string child_leaving_clone() {
    return leaving_clone("== 0");
}
#endif

class Gaps : public PerfTest {
protected:
    static PerfRun record(const std::string& name, const std::string& argument = "",
                          const std::string& event = perf_timer) {
        const std::string program = subject("gaps/" + name);
        const Outcome added = run({"sframectl", "add", program});
        EXPECT_EQ(added.status, 0) << added.output;
        return PerfTest::record(program + " " + argument, event);
    }

    static void expect_parent_has_callers(const std::string& argument, const std::string& call) {
        const std::string pattern = up_to_start("([^ ]+ )+" + call);
        expect_all(record("cases", argument, entering_clone).names(), pattern);
        expect_all(record("cases", argument, leaving_clone("> 0")).names(), pattern);
    }

    static void expect_coroutine_is_exact(const std::string& kind) {
        const std::uint64_t exact_before = module_status().exact_samples;
        const std::vector<std::string> stacks = record("coroutine", kind).names("inner ");
        expect_all(stacks, "^inner body [^ ]+ $");
        EXPECT_GE(module_status().exact_samples - exact_before, stacks.size());
    }
};

TEST_F(Gaps, ParentInPthreadCreate) {
    expect_parent_has_callers("threads", "pthread_create");
}

TEST_F(Gaps, ParentInPosixSpawn) {
    expect_parent_has_callers("spawn", spawner);
}

// It is at the same instruction as its parent, but on a stack that holds no return address.
TEST_F(Gaps, ChildOfCloneHasNoCaller) {
    for (const char* argument : {"threads", "spawn"}) {
        expect_all(record("cases", argument, child_leaving_clone()).names(), "^[^ ]+ $");
    }
}

TEST_F(Gaps, OnlyDebugFrame) {
    expect_all(record("debug-frame", "spin").names("inner "), up_to_start("inner"));
}

TEST_F(Gaps, CfiThatReleasesAFrameTwice) {
    expect_all(record("cases", "two_exits").names("two_exits "), up_to_start("two_exits"));
}

TEST_F(Gaps, CallbackFromStaticMusl) {
    if (!exists(subject("gaps/musl-sort"))) {
        GTEST_SKIP() << "musl-gcc was not installed";
    }
    expect_all(record("musl-sort").names("inner "),
               "^inner compare( wrapper_cmp| sift| trinkle[^ ]*)+ [_a-z]*qsort_r( qsort)? "
               "middle outer main " +
                   musl_root + " $");
}

TEST_F(Gaps, GmpAssemblyBelowAFramePointer) {
    if (!exists(subject("gaps/gmp-shift"))) {
        GTEST_SKIP() << "GMP's headers were not installed";
    }
    expect_all(record("gmp-shift").names("__gmpn_lshift"), up_to_start("__gmpn_lshift[^ ]* inner"));
}

TEST_F(Gaps, EachTrampolineOfPythonsIsSteppedThrough) {
    const Daemon daemon;
    const PerfRun run = record("like-python", "trampolines");
    expect_all(run.names("inner "), up_to_start("inner .unknown."));
    EXPECT_EQ(nlohmann::json::parse(run.status_json)["stacks"]["guessed"], 0);
}

TEST_F(Gaps, AllElseWorksWhereBpfIsRefused) {
    const Child daemon([] {
        std::array<sock_filter, 4> code{{
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_bpf, 0, 1),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        }};
        const sock_fprog filter{code.size(), code.data()};
        check(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter), "seccomp");
        execlp("sframectl", "sframectl", "serve", nullptr);
    });
    EXPECT_TRUE(eventually(
        [] { return shell("sframectl status | grep 'Steppers  not in use'").status == 0; }));
    EXPECT_EQ(shell("sframectl doctor | grep 'warning  steppers'").status, 0);
    expect_all(record("cases", "two_exits").names("two_exits "), up_to_start("two_exits"));
}

TEST_F(Gaps, BaseOfMakecontextIsARoot) {
    expect_coroutine_is_exact("makecontext");
}

TEST_F(Gaps, BaseOfBoostContextIsARoot) {
    if (run({subject("gaps/coroutine"), "has-boost"}).status != 0) {
        GTEST_SKIP() << "Boost.Context was not installed";
    }
    expect_coroutine_is_exact("boost");
}

}  // namespace
}  // namespace selftest
