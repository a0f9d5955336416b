// SPDX-License-Identifier: GPL-2.0-or-later
#include "stepping/workload.hpp"

#include <elf.h>
#include <fmt/core.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <fstream>
#include <stdexcept>

namespace selftest {
namespace {

void require(bool condition, const char* complaint) {
    if (!condition) {
        throw std::runtime_error(complaint);
    }
}

// A step's signal is generated in the process's own context, with its registers untouched.
perf_event_attr step_event() {
    perf_event_attr event = tracepoint("signal/signal_generate");
    event.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    event.sample_regs_user = Machine::sampled_registers;
    event.sample_stack_user = sizeof(std::uint64_t);
    return event;
}

// The registers' ABI comes before them, and the size that was copied after the stack.
Machine machine_of(const Sample& sample) {
    Machine state{};
    require(sample.rest.size() == sizeof(state) / sizeof(std::uint64_t) + 2, "a short sample");
    std::memcpy(&state, &sample.rest[1], sizeof(state));
    return state;
}

}  // namespace

Workload::Workload(const std::string& program, const char* argument)
    : child_([&] {
          check(ptrace(PTRACE_TRACEME, 0, nullptr, nullptr), "PTRACE_TRACEME");
          // Otherwise OpenBLAS starts a thread for each CPU as it is loaded.
          setenv("OPENBLAS_NUM_THREADS", "1", 1);
          // And Go sends signals, whose handlers would not be stepped.
          setenv("GODEBUG", "asyncpreemptoff=1", 1);
          check(execl(program.c_str(), program.c_str(), argument, nullptr), program);
      }) {
    require(child_.stops_with(SIGTRAP), "the workload did not start");
    while (next_system_call_stop().call_number() != SYS_getppid) {
    }
}

std::uint64_t Workload::entry_point() const {
    std::ifstream vector(fmt::format("/proc/{}/auxv", pid()));
    for (Elf64_auxv_t item{}; vector.read(reinterpret_cast<char*>(&item), sizeof(item));) {
        if (item.a_type == AT_ENTRY) {
            return item.a_un.a_val;
        }
    }
    throw std::runtime_error("the workload has no AT_ENTRY");
}

void Workload::step_to_end(const Visitor& visit) {
    Tracee marker = next_system_call_stop();
    Sampler sampler(step_event(), pid());
    sampler.set_filter(fmt::format("sig == {}", SIGTRAP));
    for (;;) {
        const bool paused = marker.step_a_batch();
        const std::vector<Sample> samples = sampler.take_samples();
        require(!sampler.was_nearly_full(), "the ring is too small for a batch of steps");
        for (const Sample& sample : samples) {
            const Machine state = machine_of(sample);
            if (state.pc == marker.call_instruction()) {
                return;
            }
            visit(state, sample.chain);
        }
        require(paused, "the workload ended before its second marker");
    }
}

Tracee Workload::next_system_call_stop() const {
    check(ptrace(PTRACE_SYSCALL, pid(), nullptr, nullptr), "PTRACE_SYSCALL");
    require(child_.stops_with(SIGTRAP), "the workload ended before its first marker");
    return Tracee(child_);
}

}  // namespace selftest
