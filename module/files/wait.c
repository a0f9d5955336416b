// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/freezer.h>
#include <linux/fs.h>
#include <linux/mm_types.h>
#include <linux/moduleparam.h>
#include <linux/sched/signal.h>
#include <linux/wait.h>

#include "files/wait.h"

/* A daemon that has work asks for news several times a second. One that is frozen does not. */
#define MAX_SILENCE (3 * HZ)
/* Only a fatal signal wakes a killable sleep, so a waiter looks for the others. */
#define LOOK_INTERVAL (HZ / 10)

static unsigned int max_wait_ms = 30 * MSEC_PER_SEC;
module_param(max_wait_ms, uint, 0644);
MODULE_PARM_DESC(max_wait_ms,
		 "Longest that a profiled task waits for the daemon to make one table (default: 30000)");

static DECLARE_WAIT_QUEUE_HEAD(answers);

/* All these are under sfu_files_lock. */
static const struct inode *daemons_program;	/* only compared; NULL if there is no daemon */
static u64 signs_of_life;
static bool is_silent;		/* a task has waited MAX_SILENCE for the next such sign */
static u64 num_waits, num_given_up, waited_ms;

static const struct inode *current_program(void)
{
	const struct inode *inode = NULL;
	const struct file *program;

	rcu_read_lock();
	program = current->mm ? rcu_dereference(current->mm->exe_file) : NULL;
	if (program)
		inode = file_inode(program);
	rcu_read_unlock();
	return inode;
}

void sfu_wait_allow(void)
{
	daemons_program = current_program();
	sfu_wait_note_daemon();
}

void sfu_wait_forbid(void)
{
	lockdep_assert_held(&sfu_files_lock);
	daemons_program = NULL;
	wake_up_all(&answers);
}

void sfu_wait_note_daemon(void)
{
	lockdep_assert_held(&sfu_files_lock);
	signs_of_life++;
	is_silent = false;
}

void sfu_wait_wake(const struct sfu_file *file)
{
	lockdep_assert_held(&sfu_files_lock);
	if (file->waiters)
		wake_up_all(&answers);
}

/* After a failure the daemon can take a minute to try again. */
static bool expects_answer(const struct sfu_file *file)
{
	return daemons_program && sfu_file_is_pending(file) && !file->answered &&
	       !file->supply_error;
}

static bool is_worth_waiting_for(const struct sfu_file *file)
{
	return expects_answer(file) && !is_silent && !file->has_worn_out_wait;
}

/* Someone wants this task ended, stopped or frozen. A timer's signal must not end a wait. */
static bool is_called_away(void)
{
	const unsigned long calls = sigmask(SIGHUP) | sigmask(SIGINT) | sigmask(SIGQUIT) |
				    sigmask(SIGABRT) | sigmask(SIGKILL) | sigmask(SIGTERM) |
				    sigmask(SIGSTOP) | sigmask(SIGTSTP);
	/* Only the task itself replaces it. */
	struct sighand_struct *sighand = rcu_dereference_protected(current->sighand, true);
	sigset_t pending;
	bool is_trapped;

	spin_lock_irq(&sighand->siglock);
	sigorsets(&pending, &current->pending.signal, &current->signal->shared_pending.signal);
	sigandnsets(&pending, &pending, &current->blocked);
	is_trapped = current->jobctl & (JOBCTL_PENDING_MASK | JOBCTL_TRAP_FREEZE);
	spin_unlock_irq(&sighand->siglock);
	return is_trapped || sigtestsetmask(&pending, calls) || freezing(current);
}

/* Drops the lock meanwhile. Whoever ends a wait has the lock, so no wake-up is lost. */
static void sleep_a_while(void)
{
	DEFINE_WAIT_FUNC(wait, woken_wake_function);

	add_wait_queue(&answers, &wait);
	mutex_unlock(&sfu_files_lock);
	wait_woken(&wait, TASK_KILLABLE, LOOK_INTERVAL);
	remove_wait_queue(&answers, &wait);
	mutex_lock(&sfu_files_lock);
}

static void await(struct sfu_file *file, unsigned long deadline)
{
	unsigned long last_sign = jiffies;
	u64 signs_seen = signs_of_life;

	while (is_worth_waiting_for(file) && !is_called_away()) {
		sleep_a_while();
		/* While a worker still reads the file, the daemon has nothing to ask about. */
		if (signs_of_life != signs_seen || list_empty(&file->pending))
			last_sign = jiffies;
		signs_seen = signs_of_life;
		if (time_after_eq(jiffies, deadline))
			file->has_worn_out_wait = expects_answer(file);
		else if (time_after_eq(jiffies, last_sign + MAX_SILENCE))
			is_silent = true;
	}
}

void sfu_wait_for_answer(struct sfu_file *file)
{
	unsigned long start = jiffies, limit = msecs_to_jiffies(READ_ONCE(max_wait_ms));

	mutex_lock(&sfu_files_lock);
	/* The daemon's parsers run its own program, and would be waiting for themselves. */
	if (limit && is_worth_waiting_for(file) && current_program() != daemons_program) {
		num_waits++;
		file->waiters++;
		await(file, start + limit);
		file->waiters--;
		num_given_up += expects_answer(file) && !is_called_away();
		waited_ms += jiffies_to_msecs(jiffies - start);
	}
	mutex_unlock(&sfu_files_lock);
}

void sfu_wait_status(struct sframe_status *status)
{
	lockdep_assert_held(&sfu_files_lock);
	status->waits = num_waits;
	status->waits_given_up = num_given_up;
	status->waited_ms = waited_ms;
}
