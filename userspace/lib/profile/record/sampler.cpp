// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/record/sampler.hpp"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <system_error>

#include <fmt/core.h>

#include <stacks.skel.h>
#include "base/proc_ids.hpp"
#include "profile/record/already_blocked.hpp"
#include "profile/record/bpf_features.hpp"
#include "profile/record/event.hpp"
#include "profile/record/stack_maps.hpp"
#include "profile/record/stacks.h"

namespace sframe::record {
namespace {

constexpr std::size_t ring_pages = 128;
// The scratch value, which is limited to 32 KiB, has room for this many.
constexpr unsigned deepest_stack = 4000;
constexpr unsigned deepest_kernel_stack = 64;
constexpr unsigned deepest_in_short_key = (short_key_bytes - sizeof(stack_header)) / sizeof(__u64);
constexpr ino_t initial_pid_namespace = 0xeffffffc;

void check(bool ok, const char* action) {
    if (!ok) {
        throw std::system_error(errno, std::generic_category(), fmt::format("cannot {}", action));
    }
}

std::uint64_t monotonic_time() {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// The program adds to it meanwhile.
std::uint64_t take_count(__u64& counter) {
    return std::atomic_ref(counter).exchange(0);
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
    : tracker_(tracker),
      cgroup_(options.cgroup),
      side_band_(tracker, [this](pid_t pid) { return is_followed(pid); }),
      off_cpu_(options.off_cpu) {
    const unsigned frequency = off_cpu_ ? 0 : options.frequency;
    require_suitable_system(frequency);
    load(options);
    open_events(frequency);
}

void Sampler::size_maps(const SamplerOptions& options) {
    unsigned depth = std::min(kernel_setting("perf_event_max_stack"), deepest_stack);
    unsigned kernel_depth = options.off_cpu || options.kernel_frames ? deepest_kernel_stack : 0;
    if (depth + kernel_depth > deepest_in_short_key && keys_are_short()) {
        kernel_depth = std::min(kernel_depth, deepest_in_short_key / 3);
        keys_limit_depth_ = depth > deepest_in_short_key - kernel_depth;
        depth = std::min(depth, deepest_in_short_key - kernel_depth);
    }
    program_->rodata->settings.max_depth = depth;
    program_->rodata->settings.max_kernel_depth = kernel_depth;

    const unsigned address_bytes = (depth + kernel_depth) * sizeof(__u64);
    const auto& maps = program_->maps;
    bpf_map__set_key_size(maps.counts, sizeof(stack_header) + address_bytes);
    bpf_map__set_value_size(maps.scratch, sizeof(stack_record) + address_bytes);
    bpf_map__set_value_size(maps.waits, sizeof(stack_record) + address_bytes);
    bpf_map__set_max_entries(maps.counts, options.max_stacks);
    bpf_map__set_max_entries(maps.waits, options.off_cpu ? STACKS_WAITS : 1);
    if (!maps_can_grow()) {
        bpf_map__set_map_flags(maps.counts, 0);
        bpf_map__set_map_flags(maps.waits, 0);
    }
}

void Sampler::load(const SamplerOptions& options) {
    program_.reset(stacks_bpf__open());
    check(program_ != nullptr, "open the BPF program");
    size_maps(options);
    if (cgroup_ || options.all_processes) {
        program_->rodata->settings.target = cgroup_ ? STACKS_OF_CGROUP : STACKS_OF_ALL;
    }
    bpf_program__set_autoload(program_->progs.on_switch, options.off_cpu);
    bpf_program__set_autoattach(program_->progs.on_switch, false);
    check(stacks_bpf__load(program_.get()) == 0, "load the BPF program");
    if (cgroup_) {
        const int index = 0;
        const int folder = cgroup_->fd();
        check(
            bpf_map_update_elem(bpf_map__fd(program_->maps.cgroup), &index, &folder, BPF_ANY) == 0,
            "give BPF the cgroup");
    }
    check(stacks_bpf__attach(program_.get()) == 0, "attach the BPF program");
}

// The program drops every sample, so the rings carry only side-band records.
void Sampler::open_events(unsigned frequency) {
    perf_event_attr event = sampling_event(frequency);
    SideBand::request(event);
    const auto on_record = [](void* context, int, perf_event_header* header) {
        auto& self = *static_cast<Sampler*>(context);
        try {
            self.side_band_.read(*header);
        } catch (...) {
            self.failure_ = std::current_exception();
        }
        return LIBBPF_PERF_EVENT_CONT;
    };
    events_.reset(perf_buffer__new_raw(bpf_map__fd(program_->maps.events), ring_pages, &event,
                                       on_record, this, nullptr));
    check(events_ != nullptr, "open perf events");
}

void Sampler::follow(pid_t pid) {
    program_->bss->followed[pid % STACKS_PID_LIMIT] = STACKS_SAMPLED;
    tracker_.add_process(pid);
}

// The files of a process that is not being profiled are left alone.
bool Sampler::is_followed(pid_t pid) {
    const __u8& mark = program_->bss->followed[pid % STACKS_PID_LIMIT];
    if (mark == STACKS_IGNORED && cgroup_ && cgroup_->contains(pid)) {
        follow(pid);
    }
    return mark != STACKS_IGNORED || program_->rodata->settings.target == STACKS_OF_ALL;
}

void Sampler::follow_cgroup() {
    if (cgroup_) {
        std::ranges::for_each(cgroup_->processes(), [this](pid_t pid) { is_followed(pid); });
    }
}

void Sampler::follow_children_of_this_thread() {
    program_->data->launcher = gettid();
}

void Sampler::start() {
    program_->data->period_start = monotonic_time();
    if (off_cpu_) {
        links_.emplace_back(bpf_program__attach(program_->progs.on_switch));
        check(links_.back() != nullptr, "attach the BPF program to the scheduler");
        std::vector<pid_t> pids = ids_in("/proc");
        std::erase_if(pids, [this](pid_t pid) { return pid == getpid() || !is_followed(pid); });
        return add_already_blocked(*program_, pids);
    }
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

Samples Sampler::take() {
    const std::uint64_t start = program_->data->period_start;
    const std::uint64_t end = monotonic_time();
    std::vector<profile::Stack> stacks = take_stacks(*program_, start, end);
    read_records();
    return {std::move(stacks),
            {.off_cpu = off_cpu_,
             .lost_to_full_map = take_count(program_->data->lost_to_full_map),
             .lost_otherwise = take_count(program_->data->lost_otherwise),
             .lost_records = side_band_.take_lost_records(),
             .was_throttled = side_band_.take_was_throttled(),
             .keys_limit_depth = keys_limit_depth_},
            std::chrono::nanoseconds(end - start)};
}

Samples Sampler::stop() {
    links_.clear();
    return take();
}

}  // namespace sframe::record
