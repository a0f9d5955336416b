// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/mm.h>
#include <linux/module.h>

#include <sframe/version.h>

#include "busy.h"
#include "control/device.h"
#include "files/budget.h"
#include "files/hold.h"
#include "files/recognise.h"
#include "files/shrinker.h"
#include "hooks.h"
#include "mm/scan.h"
#include "mm/spaces.h"
#include "mm/update.h"
#include "sample.h"
#include "wake.h"
#include "workers.h"

static int __init sframe_unwind_init(void)
{
	int err;

	sfu_budget_init((u64)totalram_pages() << PAGE_SHIFT);
	sfu_known_init();
	sfu_space_init();
	sfu_spaces_init();
	err = sfu_sample_init();
	if (err)
		return err;
	err = sfu_shrinker_init();
	if (err)
		goto exit_sample;
	err = sfu_workers_init();
	if (err)
		goto exit_shrinker;
	err = sfu_hold_init();
	if (err)
		goto exit_workers;
	err = sfu_hooks_init();
	if (err)
		goto exit_hold;
	err = sfu_device_init();
	if (err)
		goto exit_hooks;
	sfu_busy_init();
	sfu_update_start();
	sfu_scan_at_insmod();
	return 0;

exit_hooks:
	sfu_hooks_exit();
exit_hold:
	sfu_hold_exit();
exit_workers:
	sfu_workers_exit();
exit_shrinker:
	sfu_shrinker_exit();
exit_sample:
	sfu_sample_exit();
	return err;
}

/* Open descriptors hold the module, so there are none here. */
static void __exit sframe_unwind_exit(void)
{
	sfu_device_exit();
	sfu_hooks_exit();
	sfu_update_stop();
	sfu_busy_exit();
	sfu_hold_exit();
	sfu_workers_exit();
	sfu_update_exit();
	sfu_shrinker_exit();
	sfu_recognise_exit();
	/* The first of these waits for lists that hold files, and the second for the files' tables. */
	rcu_barrier();
	sfu_known_exit();
	rcu_barrier();
	sfu_wake_exit();
	sfu_sample_exit();
}

module_init(sframe_unwind_init);
module_exit(sframe_unwind_exit);

MODULE_LICENSE("GPL");
MODULE_DESCRIPTION("Complete user stacks for perf and BPF, from SFrame tables");
MODULE_VERSION(SFRAME_UNWIND_VERSION);
