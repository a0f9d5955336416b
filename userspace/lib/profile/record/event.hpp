// SPDX-License-Identifier: GPL-2.0-or-later
// The perf event that takes samples.
#pragma once

#include <linux/perf_event.h>

namespace sframe::record {

// It fires `frequency` times in a busy second, by the kernel's clock. Cycles would not measure
// time, since their rate differs between CPUs and from moment to moment. With 0 it never fires.
perf_event_attr sampling_event(unsigned frequency);

}  // namespace sframe::record
