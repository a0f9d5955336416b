// SPDX-License-Identifier: GPL-2.0-or-later
//go:build cgo

#define _GNU_SOURCE
#include <sched.h>

#include "../../steps/pace.c"
#include "_cgo_export.h"

static __attribute__((__noipa__)) void c_inner(long turns)
{
	while (turns--) {
#ifdef __aarch64__
		asm volatile("");
#else
		asm volatile("mov $1, %%ebp" : : : "rbp");
#endif
	}
}

void c_outer(long turns, int call_back)
{
	if (call_back)
		callback(turns);
	c_inner(turns);
	asm volatile("");	/* not a tail call */
}

/* Go has taken the signal. And it would preempt a thread as slow as a stepped one all the time. */
void run_alone(void)
{
	const struct sched_param lowest = { .sched_priority = 1 };

	catch_steps();
	sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &lowest);
}
