// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/file.h>
#include <linux/sched/signal.h>

#include "compat.h"
#include "files/recognise.h"
#include "files/wait.h"
#include "mm/sync.h"
#include "mm/vmas.h"

/* A file's first page can leave the page cache again before it is looked at. */
#define MAX_READS 3

/* What is left to do for one VMA once the mmap lock is dropped. Both are references, or NULL. */
struct step {
	struct sfu_file *file;		/* to load */
	struct file *open_file;		/* with no file: to read the first page of */
};

/*
 * mprotect() charges for a private mapping that it makes writable, and the mark stays. A
 * breakpoint also gives a mapping pages of its own, but leaves no such mark.
 */
static bool may_be_patched(const struct vm_area_struct *vma)
{
	if (vma->vm_flags & VM_WRITE)
		return true;
	/* A fault can add the first such page at any moment, but only to a writable mapping. */
	return (vma->vm_flags & (VM_ACCOUNT | VM_NORESERVE)) && data_race(vma->anon_vma);
}

struct sfu_code sfu_sync_code_of(const struct vm_area_struct *vma, struct sfu_file *file)
{
	u64 bias = ((u64)vma->vm_pgoff << PAGE_SHIFT) - vma->vm_start;

	return (struct sfu_code){ vma->vm_start, vma->vm_end, bias, file };
}

/* Lists @vma as the code of @file, or with NULL as JIT code. */
static bool list_vma(struct sfu_space *space, const struct vm_area_struct *vma,
		     struct sfu_file *file, bool keeps_regions, gfp_t gfp)
{
	struct sfu_code code = sfu_sync_code_of(vma, file);

	if (!file)
		sfu_space_add_jit(space, vma, vma->vm_start, vma->vm_end);
	else if (keeps_regions)
		code.start = sfu_mappings_agree_until(sfu_space_own_list(space), &code);
	if (may_be_patched(vma))
		code.bias += SFU_BIAS_DIFFERS;
	if (code.start != code.end && !sfu_space_set(space, &code, gfp))
		return false;
	if (file && sfu_file_has_runtime(file)) {
		code.start = vma->vm_start;
		sfu_space_add_runtime(space, &code);
	}
	return true;
}

bool sfu_sync_at_once(struct sfu_space *space, const struct vm_area_struct *vma)
{
	struct sfu_file *file = sfu_recognise_at_once(vma);
	bool done;

	if (IS_ERR(file))
		return false;
	done = list_vma(space, vma, file, false, GFP_NOWAIT);
	if (file)
		sfu_file_put(file);
	return done;
}

static struct sfu_file *listed_file(struct sfu_space *space, const struct vm_area_struct *vma)
{
	const struct sfu_mapping_list *list = sfu_space_own_list(space);
	const struct sfu_code *code = list ? sfu_mappings_at(list, vma->vm_start) : NULL;

	return code ? code->file : NULL;
}

/* Returns -EAGAIN if it wants the first page read, or -ENOMEM if it has left something out. */
static int sync_vma(struct sfu_space *space, struct vm_area_struct *vma, const struct sfu_sync_range *sync,
		    bool may_read, struct step *step)
{
	struct sfu_file *file;
	int err = 0;

	if (sfu_is_uprobe_page(vma))
		WRITE_ONCE(space->trampoline, vma->vm_start);
	if (sync->keeps_regions && !sfu_may_have_file(vma)) {
		sfu_space_add_jit(space, vma, vma->vm_start, vma->vm_end);
		return 0;
	}
	file = sfu_recognise(vma, sync->is_new ? NULL : listed_file(space, vma), sync->uid);
	if (file == ERR_PTR(-EAGAIN) && may_read) {
		step->open_file = get_file(vma->vm_file);
		return -EAGAIN;
	}
	/* What the list has there may be another file's, so it goes even if this one is unknown. */
	if (IS_ERR(file)) {
		file = NULL;
		err = -ENOMEM;
	}
	if (!list_vma(space, vma, file, sync->keeps_regions, GFP_KERNEL))
		err = -ENOMEM;
	if (file && sfu_load_is_needed(file, vma->vm_file)) {
		step->file = file;
		step->open_file = vma->vm_file ? get_file(vma->vm_file) : NULL;
	} else if (file) {
		sfu_file_put(file);
	}
	return err;
}

/* Sets @has_runtime if the file turns out to have one, which its space has yet to learn. */
static bool finish_step(const struct step *step, const struct sfu_sync_range *sync, bool *has_runtime)
{
	bool done;

	if (!step->file) {
		if (step->open_file)
			sfu_read_first_page(step->open_file);
		return true;
	}
	done = sfu_load(step->file, step->open_file, sync->uid, sync->patience);
	if (step->open_file)
		sfu_put_open_file(step->open_file);
	if (sync->patience == SFU_READ_ALL) {
		sfu_wait_for_answer(step->file);
		*has_runtime = sfu_file_has_runtime(step->file);
	}
	sfu_file_put(step->file);
	return done;
}

static void add_runtime_at(struct sfu_space *space, unsigned long address)
{
	const struct sfu_mapping_list *list;
	const struct sfu_code *code;

	if (sfu_vmas_lock(space->mm))
		return;
	mutex_lock(&space->write_lock);
	list = sfu_space_own_list(space);
	code = list ? sfu_mappings_at(list, address) : NULL;
	if (code && sfu_file_has_runtime(code->file))
		sfu_space_add_runtime(space, code);
	mutex_unlock(&space->write_lock);
	sfu_vmas_unlock(space->mm);
}

bool sfu_sync(struct sfu_space *space, const struct sfu_sync_range *sync)
{
	unsigned long at = sync->start;
	struct vm_area_struct *vma;
	unsigned int reads = 0;
	bool complete = true;
	int err;

	while (at < sync->end) {
		bool has_runtime = false;
		struct step step = {};

		err = sfu_vmas_lock(space->mm);
		if (err)
			return err == -ESRCH;
		vma = sfu_vmas_first_code(space->mm, at, sync->end);
		if (vma) {
			mutex_lock(&space->write_lock);
			err = sync_vma(space, vma, sync, reads < MAX_READS, &step);
			mutex_unlock(&space->write_lock);
		}
		/* After reading a first page it looks at the address anew, as that can have changed. */
		if (err == -EAGAIN) {
			reads++;
		} else {
			reads = 0;
			at = vma ? vma->vm_end : sync->end;
			complete &= !err;
		}
		sfu_vmas_unlock(space->mm);

		complete &= finish_step(&step, sync, &has_runtime);
		if (has_runtime)
			add_runtime_at(space, at - 1);
		cond_resched();
	}
	return complete;
}
