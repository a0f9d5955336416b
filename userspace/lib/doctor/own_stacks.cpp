// SPDX-License-Identifier: GPL-2.0-or-later
#include <execinfo.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <span>
#include <system_error>

#include <fmt/core.h>

#include "base/fd.hpp"
#include "doctor/doctor.hpp"
#include "profile/record/event.hpp"

namespace sframe::doctor {
namespace {

using Addresses = std::span<const std::uint64_t>;

constexpr unsigned sample_frequency = 1000;
constexpr std::size_t ring_bytes = 64 * 1024;
constexpr std::size_t enough_bytes = ring_bytes / 8;  // some fifty samples
constexpr std::chrono::seconds patience(2);
constexpr int known_depth = 8;
constexpr std::size_t max_frames = 64;

Fd open_on_this_thread(const perf_event_attr& event) {
    return Fd(syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC));
}

// An event on this thread, with a ring that is filled once and so never wraps.
class Trial {
public:
    explicit Trial(const perf_event_attr& event)
        : event_(open_on_this_thread(event)), is_in_kernel_(event.exclude_user != 0) {
        void* ring = event_ ? mmap(nullptr, getpagesize() + ring_bytes, PROT_READ | PROT_WRITE,
                                   MAP_SHARED, event_.get(), 0)
                            : MAP_FAILED;
        if (ring == MAP_FAILED) {
            throw std::system_error(errno, std::generic_category());
        }
        ring_ = static_cast<perf_event_mmap_page*>(ring);
    }
    Trial(const Trial&) = delete;
    Trial& operator=(const Trial&) = delete;
    ~Trial() { munmap(ring_, getpagesize() + ring_bytes); }

    // Every sample is taken in here, so each stack must end with this function's callers.
    [[gnu::noinline]] void sample() {
        std::array<void*, max_frames> frames{};
        const int count = backtrace(frames.data(), frames.size());
        for (int index = 1; index < count; index++) {
            callers_.push_back(reinterpret_cast<std::uintptr_t>(frames[index]));
        }
        const auto deadline = std::chrono::steady_clock::now() + patience;
        ioctl(event_.get(), PERF_EVENT_IOC_ENABLE, 0);
        while (written() < enough_bytes && std::chrono::steady_clock::now() < deadline) {
            // Where the clock is a system call, little time would be spent in user space.
            for (std::atomic<unsigned> spin = 0; spin < sample_frequency;) {
                spin++;
                if (is_in_kernel_) {
                    getppid();
                }
            }
        }
        ioctl(event_.get(), PERF_EVENT_IOC_DISABLE, 0);
    }

    Diagnosis judge(std::string_view name) const {
        std::size_t samples = 0;
        std::size_t right = 0;
        const char* data = reinterpret_cast<const char*>(ring_) + getpagesize();
        for (const char* next = data; next < data + written();) {
            const auto* header = reinterpret_cast<const perf_event_header*>(next);
            const auto* count = reinterpret_cast<const std::uint64_t*>(header + 1);
            if (header->type == PERF_RECORD_SAMPLE) {
                samples++;
                right += ends_with_callers({count + 1, *count}) ? 1 : 0;
            }
            next += header->size;
        }
        return judge_samples(name, samples, right, callers_.size());
    }

private:
    std::uint64_t written() const { return std::atomic_ref(ring_->data_head).load(); }

    bool ends_with_callers(Addresses chain) const {
        return callers_.size() > known_depth && chain.size() > callers_.size() &&
               std::ranges::equal(chain.last(callers_.size()), callers_);
    }

    Fd event_;
    bool is_in_kernel_;
    perf_event_mmap_page* ring_ = nullptr;
    std::vector<std::uint64_t> callers_;
};

template <int Depth>
[[gnu::noinline]] void descend(Trial& trial) {
    if constexpr (Depth == 1) {
        trial.sample();
    } else {
        descend<Depth - 1>(trial);
    }
    // Otherwise that would be a jump, which leaves no frame.
    asm volatile("");
}

Diagnosis examine_with(const Sampling& sampling) {
    try {
        Trial trial(sampling.event);
        descend<known_depth>(trial);
        return trial.judge(sampling.name);
    } catch (const std::system_error& error) {
        return {Health::failure, "stacks",
                fmt::format("cannot sample with {}: {}", sampling.name, error.code().message()),
                "See that no container or security policy forbids perf_event_open(2)."};
    }
}

}  // namespace

std::vector<Sampling> ways_to_sample(const std::function<bool(const perf_event_attr&)>& can_open) {
    constexpr unsigned most_precise = 3;
    perf_event_attr clock = record::sampling_event(sample_frequency);
    clock.sample_type = PERF_SAMPLE_CALLCHAIN;
    clock.disabled = clock.exclude_kernel = clock.exclude_callchain_kernel = 1;
    const auto in_kernel = [](perf_event_attr event) {
        event.exclude_kernel = 0;
        event.exclude_user = 1;
        return event;
    };
    std::vector<Sampling> ways{{"cpu-clock", clock}, {"kernel-mode cpu-clock", in_kernel(clock)}};

    perf_event_attr cycles = clock;
    cycles.type = PERF_TYPE_HARDWARE;
    cycles.config = PERF_COUNT_HW_CPU_CYCLES;
    cycles.exclude_idle = 0;
    if (!can_open(cycles)) {
        return ways;
    }
    ways.insert(ways.end(), {{"cycles", cycles}, {"kernel-mode cycles", in_kernel(cycles)}});
    // perf's default event takes the highest precision that there is. AMD's has no filter by mode.
    for (unsigned precision = most_precise; precision > 0; precision--) {
        cycles.precise_ip = precision;
        for (const bool is_filtered : {true, false}) {
            cycles.exclude_kernel = is_filtered ? 1 : 0;
            if (can_open(cycles)) {
                ways.push_back({"precise cycles", cycles});
                return ways;
            }
        }
    }
    return ways;
}

Diagnosis judge_samples(std::string_view name, std::size_t samples, std::size_t right,
                        std::size_t callers) {
    if (samples == 0) {
        return {Health::warning, "stacks", fmt::format("the {} event took no sample", name),
                "Profile with another event, as in 'perf record -e cpu-clock'."};
    }
    const std::string text =
        fmt::format("{} of {} {} samples have all {} callers that backtrace(3) finds", right,
                    samples, name, callers);
    // A counter's interrupt can come late, where the kernel cannot read user memory.
    constexpr std::size_t samples_for_a_miss = 10;
    if ((samples - right) * samples_for_a_miss > samples) {
        return {Health::failure, "stacks", text,
                "If nothing above explains it, 'sframectl status' says why stacks were cut."};
    }
    return {Health::ok, "stacks", text};
}

Diagnoses examine_own_stacks() {
    Diagnoses diagnoses;
    for (const Sampling& sampling : ways_to_sample([](const perf_event_attr& event) {
             return static_cast<bool>(open_on_this_thread(event));
         })) {
        diagnoses.push_back(examine_with(sampling));
    }
    return diagnoses;
}

}  // namespace sframe::doctor
