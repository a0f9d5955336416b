// SPDX-License-Identifier: GPL-2.0-or-later
// Loads the BPF program and runs it on every CPU. The program chooses whose samples count:
// events for each process would never fire in one that lives for less than a period.
#pragma once

#include <chrono>
#include <exception>

#include "profile/record/cgroup.hpp"
#include "profile/record/side_band.hpp"
#include "profile/stack.hpp"

struct bpf_link;
struct perf_buffer;
struct stacks_bpf;

namespace sframe::record {

struct SamplerOptions {
    unsigned frequency = 499;
    unsigned max_stacks = 131072;
    bool all_processes = false;
    std::optional<std::string> cgroup;
    bool off_cpu = false;  // implies kernel_frames
    bool kernel_frames = false;
};

// How one period was sampled, and what it lacks.
struct Conditions {
    bool off_cpu = false;
    std::uint64_t lost_to_full_map = 0;
    std::uint64_t lost_otherwise = 0;
    std::uint64_t lost_records = 0;  // of mmap, fork and exec
    bool was_throttled = false;
    bool keys_limit_depth = false;  // this kernel's BPF, not kernel.perf_event_max_stack
};

struct Samples {
    std::vector<profile::Stack> stacks;
    Conditions conditions;
    std::chrono::nanoseconds duration;
};

// Every call can throw std::runtime_error.
class Sampler {
public:
    // From here on, `tracker` is told of the followed processes at each read_records().
    Sampler(const SamplerOptions& options, profile::Tracker& tracker);

    // Their threads, and the children that they start from now on, are followed too.
    void follow(pid_t pid);
    void follow_children_of_this_thread();
    // Call it now and then, for the processes that were moved there and map nothing.
    void follow_cgroup();

    void start();
    int records_fd() const;  // readable when there are records
    void read_records();
    // Those since the last call.
    Samples take();
    Samples stop();

private:
    struct Destroy {
        void operator()(stacks_bpf* program) const;
        void operator()(perf_buffer* buffer) const;
        void operator()(bpf_link* link) const;
    };

    void load(const SamplerOptions& options);
    void open_events(unsigned frequency);
    void size_maps(const SamplerOptions& options);
    bool is_followed(pid_t pid);

    profile::Tracker& tracker_;
    std::optional<Cgroup> cgroup_;
    SideBand side_band_;
    std::exception_ptr failure_;  // it cannot be thrown through libbpf
    bool off_cpu_;
    bool keys_limit_depth_ = false;
    std::unique_ptr<stacks_bpf, Destroy> program_;
    std::unique_ptr<perf_buffer, Destroy> events_;
    std::vector<std::unique_ptr<bpf_link, Destroy>> links_;
};

}  // namespace sframe::record
