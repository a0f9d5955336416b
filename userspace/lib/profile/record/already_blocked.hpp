// SPDX-License-Identifier: GPL-2.0-or-later
// A thread that is stuck never passes the scheduler, and only a running thread's user stack can be
// walked. But /proc tells where it waits: the kernel's functions, and the last user address.
#pragma once

#include <sys/types.h>

#include <vector>

struct stacks_bpf;

namespace sframe::record {

// Begins a wait for each of their threads that is blocked. The program must be attached already.
void add_already_blocked(const stacks_bpf& program, const std::vector<pid_t>& pids);

}  // namespace sframe::record
