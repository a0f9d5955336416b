// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/mm.h>
#include <linux/module.h>

#include <sframe/version.h>

#include "busy.h"
#include "control/device.h"
#include "files/alloc.h"
#include "files/budget.h"
#include "files/file.h"
#include "files/shrinker.h"
#include "hooks.h"
#include "mm/mappings.h"
#include "mm/scan.h"
#include "mm/update.h"
#include "sample.h"
#include "workers.h"

static int __init sframe_unwind_init(void)
{
	int err;

	sfu_budget_init((u64)totalram_pages() << PAGE_SHIFT);
	sfu_alloc_init(sfu_file_evict);
	sfu_file_init();
	sfu_mappings_init();
	err = sfu_sample_init();
	if (err)
		return err;
	err = sfu_shrinker_init();
	if (err)
		goto exit_sample;
	err = sfu_workers_init();
	if (err)
		goto exit_shrinker;
	err = sfu_hooks_init();
	if (err)
		goto exit_workers;
	err = sfu_device_init();
	if (err)
		goto exit_hooks;
	sfu_busy_init();
	sfu_update_start();
	sfu_scan_at_insmod();
	return 0;

exit_hooks:
	sfu_hooks_exit();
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
	/* An update in a task can still hand over to a worker. */
	sfu_busy_exit();
	sfu_workers_exit();
	sfu_update_exit();
	sfu_shrinker_exit();
	sfu_file_exit();
	sfu_alloc_exit();
	sfu_sample_exit();
}

module_init(sframe_unwind_init);
module_exit(sframe_unwind_exit);

MODULE_LICENSE("GPL");
MODULE_DESCRIPTION("Complete user stacks for perf and BPF, from SFrame tables");
MODULE_VERSION(SFRAME_UNWIND_VERSION);
