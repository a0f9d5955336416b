// SPDX-License-Identifier: GPL-2.0-or-later
#include "compat.h"
#include "files/known.h"
#include "files/shrinker.h"

static struct shrinker *shrinker;

/* Files differ in size ten thousandfold, so the objects are pages. */
static unsigned long count_pages(struct shrinker *self, struct shrink_control *control)
{
	return DIV_ROUND_UP(sfu_usage_reclaimable_bytes(), PAGE_SIZE) ?: SHRINK_EMPTY;
}

static unsigned long free_unused(struct shrinker *self, struct shrink_control *control)
{
	unsigned long pages;

	pages = DIV_ROUND_UP(sfu_known_reclaim(control->nr_to_scan * PAGE_SIZE), PAGE_SIZE);
	return pages ?: SHRINK_STOP;
}

int sfu_shrinker_init(void)
{
	static struct shrinker pattern = {
		.count_objects = count_pages,
		.scan_objects = free_unused,
		.seeks = DEFAULT_SEEKS,
	};

	shrinker = sfu_shrinker_register(&pattern);
	return shrinker ? 0 : -ENOMEM;
}

void sfu_shrinker_exit(void)
{
	shrinker_free(shrinker);
}
