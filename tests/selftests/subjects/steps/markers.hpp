// SPDX-License-Identifier: GPL-2.0-or-later
// As workload.hpp, for programs that are linked with no C++ library.
#pragma once

#include <unistd.h>

#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

static inline void run_between_markers(void (*work)()) {
    for (int pass = 0; pass < 2; pass++) {
        work();
        getppid();
    }
}
