// SPDX-License-Identifier: GPL-2.0-or-later
// Reads stacks out of the BPF program's maps, while it goes on running.
#pragma once

#include "profile/stack.hpp"

struct stacks_bpf;

namespace sframe::record {

// Ends the period that began at `start`, and removes its stacks. Both times are CLOCK_MONOTONIC.
// Throws std::system_error.
std::vector<profile::Stack> take_stacks(stacks_bpf& program, std::uint64_t start,
                                        std::uint64_t end);

}  // namespace sframe::record
