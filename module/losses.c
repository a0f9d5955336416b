// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/atomic.h>

#include "losses.h"
#include "wake.h"

static atomic64_t num_losses;
static bool are_new;

void sfu_losses_add(void)
{
	atomic64_inc(&num_losses);
	WRITE_ONCE(are_new, true);
	sfu_wake_daemon();
}

u64 sfu_losses_count(void)
{
	return atomic64_read(&num_losses);
}

bool sfu_losses_are_new(void)
{
	return READ_ONCE(are_new);
}

void sfu_losses_acknowledge(void)
{
	WRITE_ONCE(are_new, false);
}
