// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/record/event.hpp"

#include <ratio>

namespace sframe::record {

perf_event_attr sampling_event(unsigned frequency) {
    perf_event_attr event{};
    event.size = sizeof(event);
    event.type = PERF_TYPE_SOFTWARE;
    event.config = frequency != 0 ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_DUMMY;
    event.sample_period = frequency != 0 ? std::nano::den / frequency : 1;
    // With no tick to reset its count of samples, an idle CPU would be throttled.
    event.exclude_idle = frequency != 0 ? 1 : 0;
    return event;
}

}  // namespace sframe::record
