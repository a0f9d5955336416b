// SPDX-License-Identifier: GPL-2.0-or-later
// A perf event whose samples carry user callchains.
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

#include "base/fd.hpp"
#include "support/chain.hpp"

namespace selftest {

struct Sample {
    Chain chain;
    // The words that follow it, if the event asks for more.
    std::vector<std::uint64_t> rest;
};

// An event that samples each hit, such as tracepoint("syscalls/sys_enter_getppid").
perf_event_attr tracepoint(const std::string& name);
perf_event_attr cpu_clock(std::uint64_t period_ns);
// `path` must outlive the call that opens the event.
perf_event_attr uprobe(const std::string& path, std::uint64_t offset, bool on_return);
// As `perf record --call-graph fp,defer` does. False if the kernel cannot.
bool defer_callchains(perf_event_attr& event);

class Sampler {
public:
    // By default it follows the calling thread. Throws if the event cannot be opened.
    explicit Sampler(perf_event_attr event, pid_t thread = 0, int cpu = -1);
    Sampler(const Sampler&) = delete;
    Sampler& operator=(const Sampler&) = delete;
    ~Sampler();

    // The chains that have arrived since the last call, innermost frame first.
    std::vector<Chain> take();
    // The newest of them; empty if there is none.
    Chain take_last();
    std::vector<Sample> take_samples();
    // Whether the ring has ever been so full that samples may have been lost.
    bool was_nearly_full() const { return was_nearly_full_; }

    // For a tracepoint, such as "sig == 5".
    void set_filter(const std::string& filter);

private:
    sframe::Fd event_;
    perf_event_mmap_page* ring_;
    bool was_nearly_full_ = false;
};

std::string describe(const Chain& chain);

}  // namespace selftest
