// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/bitops.h>
#include <linux/kprobes.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "arch.h"
#include "callers.h"

struct search {
	struct kprobe probes[SFU_MAX_CALLED];
	unsigned long uncalled;		/* a bit for each probe */
	unsigned int count;
	u8 code[PAGE_SIZE + SFU_ARCH_BRANCH_BYTES];
};

/* Only a probe tells a module the address of a function that is not exported. None is armed. */
static int find_addresses(struct search *search, const char *const *functions)
{
	struct kprobe *list[SFU_MAX_CALLED];
	unsigned int i;
	int err;

	for (i = 0; i < search->count; i++) {
		list[i] = &search->probes[i];
		list[i]->symbol_name = functions[i];
		list[i]->flags = KPROBE_FLAG_DISABLED;
	}
	err = register_kprobes(list, search->count);
	if (!err)
		unregister_kprobes(list, search->count);
	return err;
}

/* False if the page lies outside the kernel's image. */
static bool search_page(struct search *search, unsigned long page)
{
	unsigned long offset, target;
	unsigned int i;

	if (copy_from_kernel_nofault(search->code, (void *)page, sizeof(search->code)))
		return false;
	for (offset = 0; offset < PAGE_SIZE; offset += SFU_ARCH_BRANCH_ALIGNMENT) {
		target = sfu_arch_branch_target(search->code + offset, page + offset);
		for (i = 0; target && i < search->count; i++) {
			if ((unsigned long)search->probes[i].addr - target < SFU_ARCH_ENTRY_BYTES)
				__clear_bit(i, &search->uncalled);
		}
	}
	cond_resched();
	return true;
}

/* The callers lie near the start of the image, so those below a function are tried first. */
static void search_image(struct search *search)
{
	unsigned long page, middle = (unsigned long)search->probes->addr & PAGE_MASK;

	for (page = middle; search->uncalled && search_page(search, page);)
		page -= PAGE_SIZE;
	for (page = middle + PAGE_SIZE; search->uncalled && search_page(search, page);)
		page += PAGE_SIZE;
}

static int look_for_callers(struct search *search, const char *const *functions)
{
	int err = find_addresses(search, functions);
	unsigned int i;

	if (err) {
		pr_notice("cannot check that the hooks fire (error %d)\n", err);
		return IS_ENABLED(CONFIG_LTO) ? err : 0;
	}
	search->uncalled = BIT(search->count) - 1;
	search_image(search);
	for_each_set_bit(i, &search->uncalled, search->count)
		pr_err("nothing in this kernel calls %s, so its hook would never fire; was it inlined by LTO?\n",
		       functions[i]);
	return search->uncalled ? -EOPNOTSUPP : 0;
}

int sfu_callers_check(const char *const *functions, unsigned int count)
{
	struct search *search = kzalloc(sizeof(*search), GFP_KERNEL);
	int err;

	if (!search)
		return -ENOMEM;
	search->count = count;
	err = look_for_callers(search, functions);
	kfree(search);
	return err;
}
