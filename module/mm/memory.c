// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A JIT changes its mappings all the time, and no hook reports munmap, so a list
 * of its code would be both costly and stale. The page tables are neither. Only
 * for a page that they do not show is the answer an estimate.
 */
#include <linux/irqflags.h>
#include <linux/mm.h>
#include <linux/pgtable.h>

#include "arch.h"
#include "mm/memory.h"

/* The entry that maps @address, or 0. While interrupts are off, no page table is freed. */
static u64 last_entry(struct mm_struct *mm, unsigned long address)
{
	pgd_t *pgdp = pgd_offset(mm, address), pgd = READ_ONCE(*pgdp);
	p4d_t *p4dp, p4d;
	pud_t *pudp, pud;
	pmd_t pmd;
	pte_t pte;

	if (pgd_none(pgd))
		return 0;
	p4dp = p4d_offset_lockless(pgdp, pgd, address);
	p4d = READ_ONCE(*p4dp);
	if (!p4d_present(p4d))
		return 0;
	pudp = pud_offset_lockless(p4dp, p4d, address);
	pud = READ_ONCE(*pudp);
	if (pud_none(pud))
		return 0;
	if (!pud_present(pud) || pud_leaf(pud))
		return pud_val(pud);
	pmd = READ_ONCE(*pmd_offset_lockless(pudp, pud, address));
	if (pmd_none(pmd))
		return 0;
	if (!pmd_present(pmd) || pmd_leaf(pmd))
		return pmd_val(pmd);
	pte = ptep_get(pte_offset_kernel(&pmd, address));
	return pte_none(pte) ? 0 : pte_val(pte);
}

static bool extent_has(const struct sfu_extent *extent, unsigned long address)
{
	/* Pairs with the release in sfu_space_add_jit(). */
	return address < smp_load_acquire(&extent->end) && address >= READ_ONCE(extent->start);
}

static bool is_code(const struct sfu_space *space, u64 address, bool is_listed)
{
	unsigned long flags;
	u64 entry;

	local_irq_save(flags);
	entry = last_entry(current->mm, address);
	local_irq_restore(flags);

	if (entry && !sfu_arch_entry_is_hidden(entry))
		return sfu_arch_entry_is_executable(entry);
	/* Anonymous memory with no entry at all has never been written, and so holds no code. */
	return is_listed || extent_has(&space->file_jit, address) ||
	       (entry && extent_has(&space->anonymous_jit, address)) ||
	       sfu_space_is_trampoline(space, address);
}

enum sframe_memory sfu_memory_at(const struct sfu_space *space, u64 address, bool is_listed)
{
	if (address >= TASK_SIZE_MAX)
		return SFRAME_NOT_CODE;
	address = array_index_nospec(address, sfu_task_size_max());
	if (!is_code(space, address, is_listed))
		return SFRAME_NOT_CODE;
	return is_listed ? SFRAME_FILE_CODE : SFRAME_JIT_CODE;
}
