// SPDX-License-Identifier: GPL-2.0-or-later
// The perf event that takes samples.
#pragma once

#include <linux/perf_event.h>

#include <optional>

namespace sframe::record {

// With none, the event never fires, and only tells of what processes map.
enum class Clock { cycles, cpu_clock, none };

// An event that fires `frequency` times in a busy second. Empty if the clock does not count here.
std::optional<perf_event_attr> sampling_event(Clock clock, unsigned frequency);

}  // namespace sframe::record
