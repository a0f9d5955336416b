// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/random.h>
#include <linux/sched.h>
#include <linux/siphash.h>
#include <linux/slab.h>

#include "files/known.h"
#include "mm/space.h"
#include "mm/vmas.h"

/* Most processes map less than this and never unmap it, so their lists are not swept. */
#define SWEPT_FROM	16
/* With two checks for each new mapping, the dead ones cannot outgrow the live ones. */
#define SWEEP_STEPS	2

/* A reference to a list, which samples may be using until a grace period has passed. */
struct parting {
	struct rcu_head rcu;
	struct sfu_mapping_list *list;
};

static siphash_key_t tag_secret __read_mostly;
static atomic64_t tags_made;

void sfu_space_init(void)
{
	get_random_bytes(&tag_secret, sizeof(tag_secret));
}

void sfu_space_retag(struct sfu_space *space)
{
	u64 tag = siphash_1u64(atomic64_inc_return(&tags_made), &tag_secret) ?: 1;

	/* A sample that has the new tag must not find the old mapping, and cache its rules. */
	smp_store_release(&space->tag, tag);
}

void sfu_space_inherit(struct sfu_space *child, struct sfu_space *parent)
{
	struct sfu_mapping_list *list = sfu_space_own_list(parent);

	WRITE_ONCE(child->trampoline, parent->trampoline);
	child->anonymous_jit = parent->anonymous_jit;
	child->file_jit = parent->file_jit;
	memcpy(child->runtimes, parent->runtimes, sizeof(child->runtimes));
	child->has_missed_change = READ_ONCE(parent->has_missed_change);
	if (list)
		refcount_inc(&list->refs);
	rcu_assign_pointer(child->list, list);
}

static void finish_parting(struct rcu_head *rcu)
{
	struct parting *parting = container_of(rcu, struct parting, rcu);

	sfu_mappings_put(parting->list);
	kfree(parting);
}

/* The space's samples must have left the shared list before its other owner may change it. */
static void stop_sharing(struct sfu_space *space, struct sfu_mapping_list *shared, gfp_t gfp)
{
	struct parting *parting = kmalloc(sizeof(*parting), gfp | __GFP_NOWARN);

	/* With no memory for a copy it has no list, which is better than one that misleads. */
	rcu_assign_pointer(space->list, sfu_mappings_copy(shared, gfp));
	sfu_space_retag(space);
	if (parting) {
		parting->list = shared;
		call_rcu(&parting->rcu, finish_parting);
	} else {
		synchronize_rcu();
		sfu_mappings_put(shared);
	}
}

/* Gives the list once the space may change it, or else NULL. */
static struct sfu_mapping_list *unshared_list(struct sfu_space *space, gfp_t gfp)
{
	struct sfu_mapping_list *list = sfu_space_own_list(space);

	if (!list) {
		rcu_assign_pointer(space->list, sfu_mappings_copy(NULL, gfp));
	} else if (refcount_read(&list->refs) == 1) {
		/* Whoever has dropped the other reference may have been copying the list. */
		smp_acquire__after_ctrl_dep();
	} else if (gfpflags_allow_blocking(gfp)) {
		stop_sharing(space, list, gfp);
	} else {
		return NULL;
	}
	return sfu_space_own_list(space);
}

/* munmap has no hook, so each new mapping pays for a look at some old ones. */
static bool sweep(struct sfu_space *space, struct sfu_mapping_list *list)
{
	struct sfu_code dead = {};
	unsigned int step;

	/* A worker's space may be a failed fork's, whose VMAs can be searched only from the start. */
	if (space->mm != current->mm)
		return false;
	for (step = 0; step < SWEEP_STEPS && list->count >= SWEPT_FROM; step++) {
		const struct sfu_code *code = sfu_mappings_next_in_turn(list);

		if (!sfu_vmas_first_code(space->mm, code->start, code->end)) {
			dead.start = code->start;
			dead.end = code->end;
			sfu_mappings_set(list, &dead, GFP_NOWAIT);
		}
	}
	return dead.end;
}

static bool says_the_same(const struct sfu_code *listed, const struct sfu_code *code)
{
	if (!listed)
		return !code->file;
	return listed->file == code->file && listed->bias == code->bias &&
	       listed->start <= code->start && listed->end >= code->end;
}

bool sfu_space_set(struct sfu_space *space, const struct sfu_code *code, gfp_t gfp)
{
	struct sfu_mapping_list *list = sfu_space_own_list(space);
	const struct sfu_code *listed = list ? sfu_mappings_find(list, code->start, code->end) : NULL;
	bool complete, swept;

	if (says_the_same(listed, code))
		return true;
	/* A split that found no memory would lose the upper part, which no retry covers. */
	if (!gfpflags_allow_blocking(gfp) && listed && listed->start < code->start &&
	    listed->end > code->end)
		return false;
	list = unshared_list(space, gfp);
	if (!list)
		return false;
	swept = sweep(space, list);
	complete = sfu_mappings_set(list, code, gfp);
	if (listed || swept)
		sfu_space_retag(space);
	return complete;
}

void sfu_space_add_runtime(struct sfu_space *space, const struct sfu_code *code)
{
	const struct sfu_mapping_list *list = sfu_space_own_list(space);
	unsigned long *spare = NULL;
	int slot;

	for (slot = SFU_MAX_RUNTIMES - 1; list && slot >= 0; slot--) {
		const struct sfu_code *noted = sfu_mappings_at(list, space->runtimes[slot]);

		if (!noted || !sfu_file_has_runtime(noted->file))
			spare = &space->runtimes[slot];
		else if (noted->file == code->file &&
			 !((noted->bias ^ code->bias) & ~SFU_BIAS_DIFFERS))
			return;
	}
	if (spare)
		WRITE_ONCE(*spare, code->start);
}

void sfu_space_add_jit(struct sfu_space *space, const struct vm_area_struct *vma,
		       unsigned long start, unsigned long end)
{
	struct sfu_extent *extent = vma->vm_file ? &space->file_jit : &space->anonymous_jit;

	if (!extent->end || start < extent->start)
		WRITE_ONCE(extent->start, start);
	/* A sample that sees the first end must also see the first start. */
	smp_store_release(&extent->end, max(extent->end, end));
}
