/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the module knows about arm64. Include it through arch.h. x86_64.h explains the names. */
#ifndef SFU_ARCH_ARM64_H
#define SFU_ARCH_ARM64_H

#include <linux/mm.h>
#include <linux/nospec.h>
#include <linux/ptrace.h>
#include <linux/uaccess.h>
#include <asm/cpufeature.h>
#include <asm/sysreg.h>

#include "arch/arm64_lr.h"
#include "compat.h"
#include "core/rule.h"

#define SFU_ARCH_ABI SFRAME_ABI_AARCH64_LE

static __always_inline u64 sfu_arch_register(const struct pt_regs *regs, unsigned int dwarf_number)
{
	if (!__builtin_constant_p(dwarf_number))
		dwarf_number = array_index_nospec(dwarf_number, ARRAY_SIZE(regs->regs));
	return regs->regs[dwarf_number];
}

/* The CPU ignores a pointer's top byte. A stack from a tagging allocator has one. */
static __always_inline u64 sfu_arch_untag(u64 address)
{
	return address & GENMASK_ULL(55, 0);
}

struct sfu_arch_bounds {
	unsigned long limit;
	u64 tag_bits;		/* that a read keeps */
};

/* A task that has asked for tags may have them checked. For any other, the kernel refuses one. */
static inline struct sfu_arch_bounds sfu_arch_bounds(void)
{
	return (struct sfu_arch_bounds){
		.limit = TASK_SIZE_MAX - sizeof(u64) + 1,
		.tag_bits = test_thread_flag(TIF_TAGGED_ADDR) ? U64_MAX : 0,
	};
}

static __always_inline bool sfu_arch_confine(const struct sfu_arch_bounds *bounds, u64 *address)
{
	unsigned long limit = bounds->limit;
	u64 untagged = sfu_arch_untag(*address);

	if (unlikely(untagged >= limit))
		return false;
	*address = array_index_nospec(untagged, limit) | ((*address ^ untagged) & bounds->tag_bits);
	return true;
}

static __always_inline u64 sfu_arch_load_or(u64 address, u64 fallback)
{
	u64 word;

	unsafe_get_user(word, (const u64 __user *)address, fault);
	return word;
fault:
	return fallback;
}

/* The kernel reads user memory with unprivileged loads, and no prefetch has such a form. */
static __always_inline void sfu_arch_prefetch(const struct sfu_arch_bounds *bounds, u64 address,
					      u64 distance)
{
}

/* A signature fills the bits that no address uses, except the one that marks the kernel's half. */
static __always_inline u64 sfu_arch_strip_return(u64 address)
{
	return address & ((TASK_SIZE_64 - 1) | BIT_ULL(55));
}

static inline bool sfu_arch_is_native(struct pt_regs *regs)
{
	return user_mode(regs) && !compat_user_mode(regs);
}

/*
 * A pseudo-NMI can arrive while another address space is loaded. Where PAN is emulated,
 * each access loads the task's own.
 */
static inline bool sfu_arch_can_read_user(const struct pt_regs *regs)
{
	/* The other bits are the ASID and a flag. */
	u64 loaded = read_sysreg(ttbr0_el1) & GENMASK_ULL(47, 1);

	return system_uses_ttbr0_pan() || loaded == phys_to_ttbr(virt_to_phys(current->mm->pgd));
}

/* For code with no table. A probe on what signs LR, or pushes the frame record, is at an entry. */
static inline bool sfu_arch_probe_is_at_function_entry(void)
{
	const u32 bti_c = 0xd503245f, paciasp = 0xd503233f, pacibsp = 0xd503237f;
	const u32 push_record = 0xa9a07bfd, frame_size_bits = 0x001f8000;
	const u8 *bytes = sfu_probed_instruction();
	u32 instruction;

	if (!bytes)
		return false;
	memcpy(&instruction, bytes, sizeof(instruction));
	return instruction == bti_c || instruction == paciasp || instruction == pacibsp ||
	       (instruction & ~frame_size_bits) == push_record;
}

static inline bool sfu_arch_entry_is_hidden(u64 entry)
{
	return !(entry & PTE_VALID);
}

static inline bool sfu_arch_entry_is_executable(u64 entry)
{
	return !(entry & PTE_UXN);
}

#define SFU_ARCH_BREAKPOINT_ADVANCE	0
#define SFU_ARCH_TRAMPOLINE_FRAME	0

#define SFU_ARCH_BRANCH_BYTES		4
#define SFU_ARCH_BRANCH_ALIGNMENT	4
#define SFU_ARCH_ENTRY_BYTES		4

static inline unsigned long sfu_arch_branch_target(const u8 *code, unsigned long address)
{
	const u32 b_or_bl = 0x14000000, opcode_bits = 0x7c000000;
	u32 instruction;

	memcpy(&instruction, code, sizeof(instruction));
	if ((instruction & opcode_bits) != b_or_bl)
		return 0;
	return address + sign_extend64(instruction, 25) * sizeof(instruction);
}

/* The image is not exported, but its mapping lists its pages, which lie together in the kernel. */
static inline const void *sfu_arch_vdso(const struct vm_area_struct *vma, size_t *size)
{
	const struct vm_special_mapping *mapping = vma->vm_private_data;

	if (!sfu_is_special_mapping(vma, "[vdso]") || vma->vm_pgoff || !mapping->pages)
		return NULL;
	*size = vma->vm_end - vma->vm_start;
	return page_address(mapping->pages[0]);
}

#endif /* SFU_ARCH_ARM64_H */
