// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/uaccess.h>
#include <linux/uprobes.h>

#include "arch.h"
#include "core/arch/all.h"
#include "mm/spaces.h"
#include "probes.h"

/* The kernel nests return probes no deeper. */
#define MAX_RETURN_PROBES 64

/* A probed instruction runs as a copy, in a slot. It may fill that, and so end beyond it. */
static bool leave_slot(u64 *address)
{
	const struct uprobe_task *utask = current->utask;
	u64 offset = *address - utask->xol_vaddr;

	if (!utask->xol_vaddr || offset > UPROBE_XOL_SLOT_BYTES)
		return false;
	*address = utask->vaddr + offset;
	return true;
}

/*
 * The record of a probed call outlives a longjmp, after which its slot holds other
 * return addresses, so the address itself is checked too. A sample can interrupt
 * the task while it frees the records, so no pointer in them is trusted.
 *
 * The caller's SP is at @sp or at most @slack above, and is stored there.
 */
static bool leave_trampoline(u64 *address, u64 *sp, u64 slack)
{
	struct return_instance *probe = current->utask->return_instances;
	const struct sfu_space *space = sfu_spaces_find_rcu(current->mm);
	unsigned long stack, original;
	unsigned int i;

	if (!probe || !space || !sfu_space_is_trampoline(space, *address))
		return false;
	for (i = 0; probe && i < MAX_RETURN_PROBES; i++) {
		if (get_kernel_nofault(stack, &probe->stack))
			break;
		stack += SFRAME_ARCH_CALL_BYTES;
		if (stack - *sp <= slack && !get_kernel_nofault(original, &probe->orig_ret_vaddr) &&
		    original < TASK_SIZE_MAX) {
			*address = original;
			*sp = stack;
			return true;
		}
		if (get_kernel_nofault(probe, &probe->next))
			break;
	}
	return false;
}

void sfu_probes_real_registers(u64 *pc, u64 *sp)
{
	if (leave_slot(pc) || leave_trampoline(pc, sp, SFU_ARCH_TRAMPOLINE_FRAME))
		return;
	/* It has hit a breakpoint, and the instruction under that has yet to run. */
	if (test_thread_flag(TIF_UPROBE) && !current->utask->active_uprobe)
		*pc -= SFU_ARCH_BREAKPOINT_ADVANCE;
}

bool sfu_probes_real_return(u64 sp, u64 slack, u64 *address)
{
	return leave_slot(address) || leave_trampoline(address, &sp, slack);
}
