// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/record/sampler.hpp"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <system_error>

#include <fmt/core.h>

#include <stacks.skel.h>
#include "profile/record/bpf_features.hpp"
#include "profile/record/stacks.h"

namespace sframe::record {
namespace {

constexpr std::size_t ring_pages = 128;
// The scratch value, which is limited to 32 KiB, has room for this many.
constexpr unsigned deepest_stack = 4000;
constexpr unsigned deepest_in_short_key = (short_key_bytes - sizeof(stack_header)) / sizeof(__u64);
constexpr ino_t initial_pid_namespace = 0xeffffffc;

void check(bool ok, const char* action) {
    if (!ok) {
        throw std::system_error(errno, std::generic_category(), fmt::format("cannot {}", action));
    }
}

unsigned kernel_setting(const std::string& name) {
    unsigned value = 0;
    if (!(std::ifstream("/proc/sys/kernel/" + name) >> value)) {
        throw std::runtime_error(fmt::format("cannot read kernel.{}; is /proc mounted?", name));
    }
    return value;
}

void require_suitable_system(unsigned frequency) {
    if (const unsigned limit = kernel_setting("perf_event_max_sample_rate"); frequency > limit) {
        throw std::runtime_error(
            fmt::format("the kernel allows {} samples a second; lower -F, or raise "
                        "kernel.perf_event_max_sample_rate",
                        limit));
    }
    if (access("/sys/kernel/btf/vmlinux", R_OK) != 0) {
        throw std::runtime_error(
            "there is no /sys/kernel/btf/vmlinux; use a kernel with CONFIG_DEBUG_INFO_BTF, or "
            "'perf record -g'");
    }
    struct stat status {};
    if (stat("/proc/self/ns/pid", &status) == 0 && status.st_ino != initial_pid_namespace) {
        throw std::runtime_error(
            "this PID namespace hides the ids that BPF sees; run in the host's PID namespace");
    }
}

}  // namespace

void Sampler::Destroy::operator()(stacks_bpf* program) const {
    stacks_bpf__destroy(program);
}

void Sampler::Destroy::operator()(perf_buffer* buffer) const {
    perf_buffer__free(buffer);
}

void Sampler::Destroy::operator()(bpf_link* link) const {
    bpf_link__destroy(link);
}

Sampler::Sampler(const SamplerOptions& options, profile::Tracker& tracker)
    : side_band_(tracker, [this](pid_t pid) {
          return program_->rodata->settings.follow_all ||
                 program_->bss->followed[pid % STACKS_PID_LIMIT];
      }) {
    require_suitable_system(options.frequency);
    load(options);
    check(open_events(Clock::cycles, options.frequency) ||
              open_events(Clock::cpu_clock, options.frequency),
          "open perf events");
}

void Sampler::load(const SamplerOptions& options) {
    program_.reset(stacks_bpf__open());
    check(program_ != nullptr, "open the BPF program");
    unsigned depth = std::min(kernel_setting("perf_event_max_stack"), deepest_stack);
    keys_limit_depth_ = depth > deepest_in_short_key && keys_are_short();
    if (keys_limit_depth_) {
        depth = deepest_in_short_key;
    }
    const unsigned key_size = sizeof(stack_header) + depth * sizeof(__u64);
    program_->rodata->settings.max_depth = depth;
    program_->rodata->settings.follow_all = options.all_processes;
    bpf_map__set_key_size(program_->maps.counts, key_size);
    bpf_map__set_max_entries(program_->maps.counts, options.max_stacks);
    if (!maps_can_grow()) {
        bpf_map__set_map_flags(program_->maps.counts, 0);
    }
    bpf_map__set_value_size(program_->maps.scratch, key_size);
    check(stacks_bpf__load(program_.get()) == 0, "load the BPF program");
    const bool attached = stacks_bpf__attach(program_.get()) == 0;
    if (!attached && errno == ENOENT && program_->links.on_mmap == nullptr) {
        throw std::runtime_error(
            "the module is older than sframectl; remove it and insert the new");
    }
    check(attached, "attach the BPF program");
}

// The program drops every sample, so the rings carry only side-band records.
bool Sampler::open_events(Clock clock, unsigned frequency) {
    std::optional<perf_event_attr> event = sampling_event(clock, frequency);
    if (!event) {
        return false;
    }
    SideBand::request(*event);
    const auto on_record = [](void* context, int, perf_event_header* header) {
        auto& self = *static_cast<Sampler*>(context);
        try {
            self.side_band_.read(*header);
        } catch (...) {
            self.failure_ = std::current_exception();
        }
        return LIBBPF_PERF_EVENT_CONT;
    };
    events_.reset(perf_buffer__new_raw(bpf_map__fd(program_->maps.events), ring_pages, &*event,
                                       on_record, this, nullptr));
    clock_ = clock;
    return events_ != nullptr;
}

void Sampler::follow(pid_t pid) {
    program_->bss->followed[pid % STACKS_PID_LIMIT] = 1;
}

void Sampler::follow_children_of_this_thread() {
    program_->data->launcher = gettid();
}

void Sampler::start() {
    for (std::size_t index = 0; index < perf_buffer__buffer_cnt(events_.get()); index++) {
        const int event = perf_buffer__buffer_fd(events_.get(), index);
        if (event == -ENOENT) {
            continue;  // the CPU is offline
        }
        // A link closes the descriptor that it is given.
        Fd copy(fcntl(event, F_DUPFD_CLOEXEC, 0));
        links_.emplace_back(bpf_program__attach_perf_event(program_->progs.on_sample, copy.get()));
        check(links_.back() != nullptr, "attach the BPF program to a perf event");
        copy.release();
    }
}

int Sampler::records_fd() const {
    return perf_buffer__epoll_fd(events_.get());
}

void Sampler::read_records() {
    check(perf_buffer__consume(events_.get()) >= 0, "read perf's records");
    if (failure_) {
        std::rethrow_exception(failure_);
    }
}

std::vector<profile::Stack> Sampler::read_stacks() const {
    const int map = bpf_map__fd(program_->maps.counts);
    std::vector<std::uint64_t> key(bpf_map__key_size(program_->maps.counts) / sizeof(__u64));
    const auto addresses = key.begin() + sizeof(stack_header) / sizeof(__u64);
    std::vector<profile::Stack> stacks;
    while (bpf_map_get_next_key(map, stacks.empty() ? nullptr : key.data(), key.data()) == 0) {
        stack_count count{};
        check(bpf_map_lookup_elem(map, key.data(), &count) == 0, "read a stack's count");
        stack_header header{};
        std::memcpy(&header, key.data(), sizeof(header));
        stacks.push_back({.pid = static_cast<pid_t>(header.pid),
                          .thread_name = header.thread_name,
                          .in_kernel = header.in_kernel != 0,
                          .addresses = {addresses, addresses + header.depth},
                          .time = count.first_time,
                          .samples = count.samples,
                          .end = header.walk.end,
                          .first_gap = header.walk.first_gap,
                          .last_gap = header.walk.last_gap});
    }
    check(errno == ENOENT, "list the stacks");
    return stacks;
}

Samples Sampler::stop() {
    links_.clear();
    read_records();
    return {.stacks = read_stacks(),
            .clock = clock_,
            .lost_to_full_map = program_->data->lost_to_full_map,
            .lost_otherwise = program_->data->lost_otherwise,
            .lost_records = side_band_.lost_records(),
            .was_throttled = side_band_.was_throttled(),
            .keys_limit_depth = keys_limit_depth_};
}

}  // namespace sframe::record
