// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/record/event.hpp"

#include <sys/syscall.h>

#include <chrono>

#include "base/fd.hpp"

namespace sframe::record {
namespace {

constexpr double nanoseconds_per_second = 1e9;
constexpr std::chrono::milliseconds measuring_time(20);

// How far the event counts in a second of work, or 0.
double measure_rate(perf_event_attr event) {
    event.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
    const Fd counter(syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC));
    struct {
        std::uint64_t count;
        std::uint64_t nanoseconds;
    } reading{};
    const auto end = std::chrono::steady_clock::now() + measuring_time;
    while (std::chrono::steady_clock::now() < end) {
        if (read(counter.get(), &reading, sizeof(reading)) != sizeof(reading)) {
            return 0;
        }
    }
    return reading.nanoseconds == 0 ? 0
                                    : nanoseconds_per_second * reading.count / reading.nanoseconds;
}

}  // namespace

// The period is fixed. Given a frequency instead, the kernel would shorten it on a CPU that is
// mostly idle, and samples would no longer measure time.
std::optional<perf_event_attr> sampling_event(Clock clock, unsigned frequency) {
    perf_event_attr event{};
    event.size = sizeof(event);
    if (clock == Clock::none) {
        event.type = PERF_TYPE_SOFTWARE;
        event.config = PERF_COUNT_SW_DUMMY;
        event.sample_period = 1;
    } else if (clock == Clock::cycles) {
        event.type = PERF_TYPE_HARDWARE;
        event.config = PERF_COUNT_HW_CPU_CYCLES;
        event.sample_period = measure_rate(event) / frequency;
    } else {
        event.type = PERF_TYPE_SOFTWARE;
        event.config = PERF_COUNT_SW_CPU_CLOCK;
        event.sample_period = nanoseconds_per_second / frequency;
        // With no tick to reset its count of samples, an idle CPU would be throttled.
        event.exclude_idle = 1;
    }
    return event.sample_period != 0 ? std::optional(event) : std::nullopt;
}

}  // namespace sframe::record
