// SPDX-License-Identifier: GPL-2.0-or-later
// Has a running JVM write its perf map, as `jcmd PID Compiler.perfmap` does.
#pragma once

#include <sys/types.h>

#include "base/fd.hpp"

namespace sframe::profile {

// `tmp` and `own_pid` are as the process sees them. It does nothing to any other kind of process.
void ask_jvm_for_names(pid_t pid, const Fd& tmp, pid_t own_pid);

}  // namespace sframe::profile
