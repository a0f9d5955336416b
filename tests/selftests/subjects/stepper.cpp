// SPDX-License-Identifier: GPL-2.0-or-later
// "stepper NAME" single-steps through awkward code. At each instruction it takes one sample with
// the interrupted registers, and one from inside the signal handler, and exits 0 if both always
// equal backtrace(3). It is bound lazily, so a first call goes through ld.so's resolver.
#include <alloca.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <ctime>
#include <string_view>

#include "harness/oracle.hpp"
#include "opaque.hpp"
#include "self_stepping.hpp"

extern "C" void odd_frames();

namespace {

using selftest::Chain;

constexpr std::size_t handler_frames = 2;  // with the sigreturn trampoline

selftest::Oracle* in_handler;
selftest::Sampler* at_delivery;
Chain outer_frames;
Chain last_interrupted;
volatile int variable_size = 100;
volatile bool finished;
int steps;
int steps_without_cfi;
int failures;

void use(const void* memory) {
    asm volatile("" : : "r"(memory) : "memory");
}

bool ends_with(const Chain& chain, const Chain& tail) {
    return chain.size() >= tail.size() && std::equal(tail.rbegin(), tail.rend(), chain.rbegin());
}

// The callers are the same, or it has returned to the first, or has called from where it was.
bool is_one_step_on(const Chain& before, const Chain& now) {
    constexpr std::uint64_t longest_call = 7;
    const Chain callers(before.begin() + 1, before.end());
    const bool has_called = now.size() == before.size() + 1 && now[1] - before[0] <= longest_call;
    return ends_with(now, callers) && (now.size() <= before.size() || has_called);
}

void judge(const Chain& interrupted) {
    const Chain expected = in_handler->expected();
    bool right = in_handler->kernel().size() == handler_frames + interrupted.size() &&
                 ends_with(in_handler->kernel(), interrupted);
    if (ends_with(expected, outer_frames)) {
        right = right && in_handler->difference_in_whole().empty();
    } else {
        // backtrace(3) stops in a PLT or a vDSO that has no CFI. The step before is the judge
        // there.
        steps_without_cfi++;
        right = right && is_one_step_on(last_interrupted, interrupted);
    }
    last_interrupted = interrupted;
    steps++;
    if (!right && failures++ == 0) {
        std::printf("interrupted:\n%sin the handler:\n%sbacktrace(3):\n%s",
                    selftest::describe(interrupted).c_str(),
                    selftest::describe(in_handler->kernel()).c_str(),
                    selftest::describe(expected).c_str());
    }
}

void on_trap(int, siginfo_t*, void* context) {
    if (finished) {
        selftest::end_stepping(*static_cast<ucontext_t*>(context));
        return;
    }
    in_handler->capture();
    judge(at_delivery->take_last());
    use(nullptr);
}

[[OPAQUE]] void step_through(void (*code)()) {
    void* frames[32];
    const int depth = backtrace(frames, std::size(frames));
    for (int i = 1; i < depth; i++) {
        outer_frames.push_back(reinterpret_cast<std::uintptr_t>(frames[i]));
    }
    struct sigaction action {};
    action.sa_flags = SA_SIGINFO;
    action.sa_sigaction = on_trap;
    sigaction(SIGTRAP, &action, nullptr);
    selftest::prepare_stepping();

    raise(SIGUSR1);
    code();
    finished = true;
    use(nullptr);
}

[[OPAQUE]] void first_call() {
    getpgrp();
    use(nullptr);
}

[[OPAQUE]] void in_vdso() {
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    clock_getres(CLOCK_PROCESS_CPUTIME_ID, &now);
}

[[OPAQUE]] void realigned() {
    alignas(64) char aligned[64];
    void* memory = alloca(variable_size);
    use(aligned);
    in_vdso();
    use(memory);
}

[[OPAQUE]] void jump_back(std::jmp_buf& target) {
    std::longjmp(target, 1);
}

[[OPAQUE]] void long_jump() {
    std::jmp_buf target;
    if (setjmp(target) == 0) {
        jump_back(target);
    }
}

[[OPAQUE]] void set_context() {
    volatile bool resumed = false;
    ucontext_t context;
    getcontext(&context);
    if (!resumed) {
        resumed = true;
        setcontext(&context);
    }
}

// A child of vfork would be stepped too, so this takes the one sample that matters: in the
// system call, the return address is in a register.
[[OPAQUE]] int in_vfork() {
#ifdef SYS_vfork
    selftest::Oracle oracle(selftest::tracepoint("syscalls/sys_enter_vfork"));
#else
    selftest::Oracle oracle(selftest::tracepoint("syscalls/sys_enter_clone"));
#endif
    if (vfork() == 0) {
        _exit(0);
    }
    wait(nullptr);
    oracle.expect_here();
    const Chain expected = oracle.expected();
    std::fputs(selftest::describe(oracle.kernel()).c_str(), stdout);
    const bool right = oracle.kernel().size() == expected.size() + 1 &&
                       ends_with(oracle.kernel(), {expected.begin() + 1, expected.end()});
    return right ? 0 : 1;
}

struct Path {
    std::string_view name;
    void (*run)();
    bool keep_unbound;
};

constexpr Path paths[] = {
    {"first_call", first_call, true},   {"vdso", in_vdso, false},
    {"realigned", realigned, false},    {"longjmp", long_jump, false},
    {"setcontext", set_context, false}, {"odd_frames", odd_frames, false},
};

}  // namespace

int main(int argc, char** argv) {
    const std::string_view name = argc > 1 ? argv[1] : "";
    if (name == "vfork") {
        return in_vfork();
    }
    const auto* path = std::ranges::find(paths, name, &Path::name);
    if (path == std::end(paths)) {
        std::fputs("usage: stepper NAME\n", stderr);
        return 2;
    }
    if (!path->keep_unbound) {
        path->run();
    }
    in_handler = new selftest::Oracle;
    at_delivery = new selftest::Sampler(selftest::tracepoint("signal/signal_deliver"));
    step_through(path->run);
    std::printf("%d steps, %d without CFI, %d wrong\n", steps, steps_without_cfi, failures);
    return steps > 0 && failures == 0 ? 0 : 1;
}
