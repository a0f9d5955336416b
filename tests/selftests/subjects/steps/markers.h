/* SPDX-License-Identifier: GPL-2.0-or-later */
/* As workload.hpp, for C. */
#ifndef MARKERS_H
#define MARKERS_H

#include <unistd.h>

#define KEEP_FRAME()	__asm__ volatile("" ::: "memory")

static inline void run_between_markers(void (*work)(void))
{
	int pass;

	for (pass = 0; pass < 2; pass++) {
		work();
		getppid();
	}
}

#endif /* MARKERS_H */
