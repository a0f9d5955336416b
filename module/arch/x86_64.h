/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the module knows about x86-64. Include it through arch.h. */
#ifndef SFU_ARCH_X86_64_H
#define SFU_ARCH_X86_64_H

#include <linux/mm.h>
#include <linux/nospec.h>
#include <linux/perf_event.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>
#include <asm/asm.h>
#include <asm/cpu_entry_area.h>
#include <asm/vdso.h>

#include "compat.h"
#include "core/rule.h"

#define SFU_ARCH_ABI SFRAME_ABI_AMD64

static __always_inline u64 sfu_arch_register(const struct pt_regs *regs, unsigned int dwarf_number)
{
#define AT(field) offsetof(struct pt_regs, field)
	static const u8 offsets[] = {
		AT(ax), AT(dx), AT(cx), AT(bx), AT(si), AT(di), AT(bp), AT(sp),
		AT(r8), AT(r9), AT(r10), AT(r11), AT(r12), AT(r13), AT(r14), AT(r15), AT(ip),
	};
#undef AT

	if (!__builtin_constant_p(dwarf_number))
		dwarf_number = array_index_nospec(dwarf_number, ARRAY_SIZE(offsets));
	return *(const u64 *)((const u8 *)regs + offsets[dwarf_number]);
}

static __always_inline u64 sfu_arch_untag(u64 address)
{
	return address;
}

/* What sfu_arch_confine() needs, worked out once for a walk. */
struct sfu_arch_bounds {
	u64 guard_page;		/* ends user space, and can never be mapped */
};

static inline struct sfu_arch_bounds sfu_arch_bounds(void)
{
	return (struct sfu_arch_bounds){ .guard_page = TASK_SIZE_MAX };
}

/* Refuses @address, or makes it one at which a word is the user's or faults. */
static __always_inline bool sfu_arch_confine(const struct sfu_arch_bounds *bounds, u64 *address)
{
	/* The compiler might choose a branch, which the CPU can guess wrongly. */
	asm("cmpq %1, %0; cmovaq %1, %0" : "+r" (*address) : "m" (bounds->guard_page) : "cc");
	return true;
}

/* For a confined address, with user access on. unsafe_get_user() costs three instructions more. */
static __always_inline u64 sfu_arch_load_or(u64 address, u64 fallback)
{
	asm volatile("1: movq (%1), %0\n2:\n" _ASM_EXTABLE_UA(1b, 2b) : "+r" (fallback) : "r" (address));
	return fallback;
}

/*
 * With user access on. A prefetch's timing would show what the kernel has mapped, so it is
 * confined as a read is. @distance is less than the guard page's size.
 */
static __always_inline void sfu_arch_prefetch(const struct sfu_arch_bounds *bounds, u64 address,
					      u64 distance)
{
	sfu_arch_confine(bounds, &address);
	__builtin_prefetch((const void *)(address + distance));
}

static __always_inline u64 sfu_arch_strip_return(u64 address)
{
	return address;
}

/* perf takes a callchain as it is here. */
static inline void sfu_arch_note_first_caller(bool is_known)
{
}

static inline bool sfu_arch_is_native(struct pt_regs *regs)
{
	return user_64bit_mode(regs) && !(regs->flags & PERF_EFLAGS_VM);
}

/*
 * An NMI from kernel mode stays on a stack of its own, at whose top the CPU has put the
 * interrupted SP. Entry code that has yet to save the user's registers has the user's SP,
 * a stack in the entry area, or the very top of the task's. perf then passes stale ones.
 */
static noinline __maybe_unused bool sfu_arch_nmi_is_in_entry_code(void)
{
	struct cpu_entry_area *area = get_cpu_entry_area(smp_processor_id());
	unsigned long top = CEA_ESTACK_TOP(&area->estacks, NMI), sp;

	if (top - current_stack_pointer > EXCEPTION_STKSZ)
		return false;
	sp = READ_ONCE_NOCHECK(((struct pt_regs *)top - 1)->sp);
	return (long)sp >= 0 || sp - (unsigned long)area < sizeof(*area) ||
	       sp - (unsigned long)task_pt_regs(current) - 1 < sizeof(struct pt_regs);
}

/*
 * An NMI can arrive while another address space is loaded. The test for that is
 * not exported, but copy_from_user_nmi() makes it, so one good read settles it.
 * If the sample is of a page fault on the top of the stack, only the code can be read.
 */
static inline bool sfu_arch_can_read_user(const struct pt_regs *regs)
{
	u8 byte __uninitialized;

	if (unlikely(in_nmi()) && sfu_arch_nmi_is_in_entry_code())
		return false;
	return !copy_from_user_nmi(&byte, (const void __user *)regs->sp, sizeof(byte)) ||
	       !copy_from_user_nmi(&byte, (const void __user *)regs->ip, sizeof(byte));
}

/* For code with no table. As in the stock walker, a probe on a push or endbr64 is at an entry. */
static inline bool sfu_arch_probe_is_at_function_entry(void)
{
	static const u8 endbr64[] = { 0xf3, 0x0f, 0x1e, 0xfa };
	const u8 *instruction = sfu_probed_instruction();
	const u8 push_rbp = 0x55;

	return instruction &&
	       (*instruction == push_rbp || !memcmp(instruction, endbr64, sizeof(endbr64)));
}

/* For the last entry of a page-table walk. Swap and NUMA hinting hide a page and its rights. */
static inline bool sfu_arch_entry_is_hidden(u64 entry)
{
	return !(entry & _PAGE_PRESENT);
}

static inline bool sfu_arch_entry_is_executable(u64 entry)
{
	return !(entry & _PAGE_NX);
}

/* A breakpoint leaves the PC so far past itself. */
#define SFU_ARCH_BREAKPOINT_ADVANCE	UPROBE_SWBP_INSN_SIZE
/* The most that the trampoline for return probes pushes. */
#define SFU_ARCH_TRAMPOLINE_FRAME	(3 * sizeof(u64))

#define SFU_ARCH_BRANCH_BYTES	6
#define SFU_ARCH_BRANCH_ALIGNMENT 1
/* A call can land this far before a function's hook: on endbr64, or on a mitigation's thunk. */
#define SFU_ARCH_ENTRY_BYTES	16

/* Where the bytes at @address lead if they are a call or a long jump, or else 0. */
static inline unsigned long sfu_arch_branch_target(const u8 *code, unsigned long address)
{
	const u8 call = 0xe8, jump = 0xe9, escape = 0x0f, jump_if = 0x80;
	unsigned int length;
	s32 distance;

	if (code[0] == call || code[0] == jump)
		length = 5;
	else if (code[0] == escape && (code[1] & 0xf0) == jump_if)
		length = 6;
	else
		return 0;
	memcpy(&distance, code + length - sizeof(distance), sizeof(distance));
	return address + length + distance;
}

/* If @vma is the vDSO, the kernel's own copy of it. */
static inline const void *sfu_arch_vdso(const struct vm_area_struct *vma, size_t *size)
{
	const mm_context_t *context = &vma->vm_mm->context;

	if (!context->vdso_image || vma->vm_start != (unsigned long)context->vdso)
		return NULL;
	*size = context->vdso_image->size;
	return context->vdso_image->data;
}

#endif /* SFU_ARCH_X86_64_H */
