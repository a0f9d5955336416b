// SPDX-License-Identifier: GPL-2.0-or-later
#include "steps/native/stepper.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <filesystem>

#include "steps/native/walker.hpp"

namespace selftest {
namespace {

// Holds all threads of a process but its first. Go's monitor thread would otherwise see how
// slow the stepped one is, and have it do little but yield.
class OtherThreads {
public:
    explicit OtherThreads(pid_t pid) {
        for (const auto& task :
             std::filesystem::directory_iterator(fmt::format("/proc/{}/task", pid))) {
            const pid_t thread = std::stoi(task.path().filename());
            if (thread != pid) {
                check(ptrace(PTRACE_SEIZE, thread, nullptr, nullptr), "PTRACE_SEIZE");
                check(ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr), "PTRACE_INTERRUPT");
                check(waitpid(thread, nullptr, __WALL), "waitpid");
                held_.push_back(thread);
            }
        }
    }
    OtherThreads(const OtherThreads&) = delete;
    OtherThreads& operator=(const OtherThreads&) = delete;

    ~OtherThreads() {
        for (const pid_t thread : held_) {
            ptrace(PTRACE_DETACH, thread, nullptr, nullptr);
        }
    }

private:
    std::vector<pid_t> held_;
};

bool is_about_to_call(long number, const user_regs_struct& registers, NativeWalker& walker) {
    constexpr std::uint16_t syscall_instruction = 0x050f;
    return static_cast<long>(registers.rax) == number &&
           static_cast<std::uint16_t>(walker.word_at(registers.rip)) == syscall_instruction;
}

// The two take turns, which is several times as quick on one CPU as across two.
void share_this_cpu_with(pid_t pid) {
    const int cpu = check(sched_getcpu(), "sched_getcpu");
    pin_to(cpu);
    pin_to(cpu, pid);
}

}  // namespace

void step_natively(const Workload& workload, const StepVisitor& visit) {
    const pid_t pid = workload.pid();
    NativeWalker walker(pid);
    std::optional<OtherThreads> others;
    share_this_cpu_with(pid);
    for (;;) {
        user_regs_struct registers{};
        check(ptrace(PTRACE_GETREGS, pid, nullptr, &registers), "PTRACE_GETREGS");
        const Walk walk = walker.walk(registers);
        visit({.sp = registers.rsp,
               .pc = registers.rip,
               .stack_bytes = sizeof(std::uint64_t),
               .top_of_stack = walker.word_at(registers.rsp)},
              walk);
        if (is_about_to_call(SYS_getppid, registers, walker)) {
            return;
        }
        // In these calls a thread waits for another.
        if (is_about_to_call(SYS_futex, registers, walker) ||
            is_about_to_call(SYS_sched_yield, registers, walker)) {
            others.reset();
        } else if (!others) {
            others.emplace(pid);
        }
        check(ptrace(PTRACE_SINGLESTEP, pid, nullptr, nullptr), "PTRACE_SINGLESTEP");
        require(workload.child().stops_with(SIGTRAP),
                "the workload ended before its second marker");
    }
}

}  // namespace selftest
