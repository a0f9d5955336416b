// SPDX-License-Identifier: GPL-2.0-or-later
#include "harness/stepper.hpp"

#include <fmt/core.h>
#include <sched.h>

#include <cstring>

#include "harness/sampler.hpp"
#include "harness/verdicts.hpp"

namespace selftest {
namespace {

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

// Go's monitor thread would otherwise preempt a thread as slow as a stepped one all the time.
void put_before_other_threads(pid_t thread) {
    const sched_param lowest{.sched_priority = 1};
    check(sched_setscheduler(thread, SCHED_FIFO | SCHED_RESET_ON_FORK, &lowest), "SCHED_FIFO");
}

}  // namespace

void step_with_module(const Workload& workload, const StepVisitor& visit) {
    Tracee marker(workload.child());
    put_before_other_threads(workload.pid());
    Verdicts verdicts(workload.pid());
    Sampler sampler(step_event(), workload.pid());
    sampler.set_filter(fmt::format("sig == {}", SIGTRAP));
    for (;;) {
        const bool paused = marker.step_a_batch();
        std::vector<Sample> samples = sampler.take_samples();
        const std::vector<bool> exact = verdicts.take();
        require(!sampler.was_nearly_full(), "the ring is too small for a batch of steps");
        require(exact.size() == samples.size(), "the samples and the verdicts do not pair up");
        for (std::size_t i = 0; i < samples.size(); i++) {
            const Machine state = machine_of(samples[i]);
            if (state.pc == marker.call_instruction()) {
                return;
            }
            visit(state, {std::move(samples[i].chain), exact[i]});
        }
        require(paused, "the workload ended before its second marker");
    }
}

}  // namespace selftest
