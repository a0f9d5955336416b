/* SPDX-License-Identifier: GPL-2.0-or-later */
/* AArch64, for the decoder and for the walker. x86_64.h explains the names that both give. */
#ifndef SFRAME_CORE_ARCH_ARM64_H
#define SFRAME_CORE_ARCH_ARM64_H

#include "../abi.h"
#include "../rule.h"

/* x19 to x28, and LR, which Go saves when it suspends a function that has not. */
#define SFRAME_ARM64_SAVED_REGS		0x5ff80000

/* x0 to x30, SP and PC lie in the order of their numbers. */
static inline s32 sframe_arm64_sigframe_offset(unsigned int reg)
{
	const s32 first_slot = 312;

	return first_slot + 8 * (s32)reg;
}

#define SFRAME_COMPACT_BITS		14
#define SFRAME_COMPACT_WORD		8

/* Distances are in words. */
union sframe_arm64_compact_rule {
	struct {
		u32 cfa_words : SFRAME_COMPACT_BITS;
		u32 ra_words : SFRAME_COMPACT_BITS;	/* below the CFA */
		u32 cfa_from_fp : 1;
		u32 has_record : 1;			/* FP is saved, just below the RA */
		u32 is_leaf : 1;
		u32 is_outermost : 1;
	};
	u32 word;
};

static inline bool sframe_arm64_is_near(s64 distance)
{
	return distance >= 0 && distance % SFRAME_COMPACT_WORD == 0 &&
	       distance / SFRAME_COMPACT_WORD < 1 << SFRAME_COMPACT_BITS;
}

static inline bool sframe_arm64_fits_compact(const struct sframe_rule *rule)
{
	const struct sframe_place *cfa = &rule->cfa, *ra = &rule->ra, *fp = &rule->fp;

	if (rule->kind != SFRAME_RULE_STEP)
		return rule->kind == SFRAME_RULE_OUTERMOST;
	if ((rule->flags & ~(SFRAME_RULE_RA_SIGNED | SFRAME_RULE_CHECKED)) || rule->cfa_addend ||
	    sframe_rule_switches_stack(rule) || cfa->how != SFRAME_VALUE ||
	    !sframe_arm64_is_near(cfa->offset))
		return false;
	if (ra->how == SFRAME_SAME)
		return cfa->base == SFRAME_AARCH64_SP && fp->how == SFRAME_SAME;
	if ((cfa->base != SFRAME_AARCH64_SP && cfa->base != SFRAME_AARCH64_FP) ||
	    ra->how != SFRAME_DEREF || ra->base != SFRAME_BASE_CFA ||
	    !sframe_arm64_is_near(-(s64)ra->offset))
		return false;
	return fp->how == SFRAME_SAME || (fp->how == SFRAME_DEREF && fp->base == SFRAME_BASE_CFA &&
					  fp->offset == ra->offset - SFRAME_COMPACT_WORD);
}

static inline u32 sframe_arm64_compact(const struct sframe_rule *rule)
{
	union sframe_arm64_compact_rule compact;

	if (!sframe_arm64_fits_compact(rule))
		return 0;
	compact.cfa_words = rule->cfa.offset / SFRAME_COMPACT_WORD;
	compact.ra_words = -rule->ra.offset / SFRAME_COMPACT_WORD;
	compact.cfa_from_fp = rule->cfa.base == SFRAME_AARCH64_FP;
	compact.has_record = rule->fp.how != SFRAME_SAME;
	compact.is_outermost = rule->kind == SFRAME_RULE_OUTERMOST;
	compact.is_leaf = rule->kind == SFRAME_RULE_STEP && rule->ra.how == SFRAME_SAME;
	return compact.word;
}

#define SFRAME_ARM64_ABI(abi_id) {			\
	.id = (abi_id),					\
	.elf_machine = 183,				\
	.big_endian = (abi_id) == SFRAME_ABI_AARCH64_BE,	\
	.sp = SFRAME_AARCH64_SP,			\
	.fp = SFRAME_AARCH64_FP,			\
	.ra = SFRAME_AARCH64_RA,			\
	.pc = SFRAME_AARCH64_PC,			\
	.fixed_ra = 0,					\
	.signs_ra = true,				\
	.num_index_regs = 0,				\
	.saved_regs = SFRAME_ARM64_SAVED_REGS,		\
	.sigframe_offset = sframe_arm64_sigframe_offset,	\
	.compact = sframe_arm64_compact,		\
}

#if defined(CONFIG_ARM64) || defined(SFRAME_WALK_ARM64)

#define SFRAME_ARCH_SP			SFRAME_AARCH64_SP
#define SFRAME_ARCH_FP			SFRAME_AARCH64_FP
#define SFRAME_ARCH_RA			SFRAME_AARCH64_RA
#define SFRAME_ARCH_PC			SFRAME_AARCH64_PC
#define SFRAME_ARCH_SAVED_REGS		SFRAME_ARM64_SAVED_REGS
#define SFRAME_ARCH_NR_SAVED_REGS	11
#define SFRAME_ARCH_SYSCALL_RESULT	0	/* x0 */
#define SFRAME_ARCH_GENERAL_REGS	31
#define SFRAME_ARCH_CALL_BYTES		0
/* GCC and Go put the record at the bottom of a frame. */
#define SFRAME_ARCH_RECORD_ENDS_FRAME	false
#define SFRAME_ARCH_ZEROS_ARE_A_ROOT	true

#define sframe_arch_sigframe_offset	sframe_arm64_sigframe_offset

#define SFRAME_ARCH_ENTRY_RULE {						\
	.kind = SFRAME_RULE_STEP,						\
	.cfa = { .how = SFRAME_VALUE, .base = SFRAME_AARCH64_SP },		\
}

#define sframe_compact_rule		sframe_arm64_compact_rule

static inline bool sframe_compact_is_outermost(const union sframe_compact_rule *rule)
{
	return rule->is_outermost;
}

static inline bool sframe_compact_is_leaf(const union sframe_compact_rule *rule)
{
	return rule->is_leaf;
}

static inline u64 sframe_compact_cfa(const union sframe_compact_rule *rule, u64 sp, u64 fp)
{
	return (rule->cfa_from_fp ? fp : sp) + (u64)rule->cfa_words * SFRAME_COMPACT_WORD;
}

static inline bool sframe_compact_climbs(const union sframe_compact_rule *rule, u64 sp, u64 fp,
					 u64 *cfa)
{
	*cfa = sframe_compact_cfa(rule, sp, fp);
	return *cfa > sp && !rule->is_leaf && !rule->is_outermost;
}

static inline u64 sframe_compact_ra_slot(const union sframe_compact_rule *rule, u64 cfa)
{
	return cfa - (u64)rule->ra_words * SFRAME_COMPACT_WORD;
}

static inline s64 sframe_compact_fp_offset(const union sframe_compact_rule *rule)
{
	return rule->has_record ? -((s64)rule->ra_words + 1) * SFRAME_COMPACT_WORD : 0;
}

/* After a step that gave only FP, and a lower bound for SP. FP leads to the frame's record, if any. */
static inline bool sframe_compact_recover_sp(const union sframe_compact_rule *rule, u64 fp, u64 *sp)
{
	u64 bound = *sp;

	if (rule->cfa_from_fp)
		return true;
	*sp = fp - sframe_compact_fp_offset(rule) - (u64)rule->cfa_words * SFRAME_COMPACT_WORD;
	return rule->has_record && (s64)(*sp - bound) >= 0;
}

#endif /* CONFIG_ARM64 || SFRAME_WALK_ARM64 */

#endif /* SFRAME_CORE_ARCH_ARM64_H */
