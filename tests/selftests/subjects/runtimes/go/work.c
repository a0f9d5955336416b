// SPDX-License-Identifier: GPL-2.0-or-later
//go:build cgo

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

/* Go's runtime has replaced the handler that pace.c set at the start. */
void catch_steps_again(void)
{
	catch_steps();
}
