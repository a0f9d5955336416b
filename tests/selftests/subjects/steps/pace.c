// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Linked into each workload. It takes the SIGTRAP of each step, and now and then stops the
 * process, so that steps_test can empty its ring of samples before that fills.
 */
#include <signal.h>
#include <unistd.h>

#define STEPS_A_BATCH 256

static void count_step(int number)
{
	static unsigned int steps;

	(void)number;
	if (++steps % STEPS_A_BATCH == 0)
		kill(getpid(), SIGSTOP);
}

static __attribute__((__constructor__)) void catch_steps(void)
{
	struct sigaction action = { .sa_handler = count_step, .sa_flags = SA_ONSTACK };

	sigaction(SIGTRAP, &action, NULL);
}
