/* SPDX-License-Identifier: GPL-2.0-or-later */
/* x86-64, for the decoder and for the walker. */
#ifndef SFRAME_CORE_ARCH_X86_64_H
#define SFRAME_CORE_ARCH_X86_64_H

#include "../abi.h"
#include "../rule.h"

#define SFRAME_X86_64_GENERAL_REGS	16
/* rbx, and r12 to r15 */
#define SFRAME_X86_64_SAVED_REGS	0xf008

static inline s32 sframe_x86_64_sigframe_offset(unsigned int reg)
{
	static const u8 slots[] = { 13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16 };
	const s32 first_slot = 40;

	return first_slot + 8 * slots[reg];
}

/* The common rules, small enough for the cache. */
union sframe_x86_64_compact_rule {
	struct {
		u16 cfa_offset;	/* 0: the frame is outermost */
		s8 fp_offset;	/* 0: FP is unchanged, and so not the CFA's base */
		u8 cfa_from_fp;	/* also set if it is outermost, so that one test passes most rules */
	};
	u32 word;
};

static inline bool sframe_x86_64_fits_compact(const struct sframe_rule *rule)
{
	const struct sframe_place *cfa = &rule->cfa, *ra = &rule->ra, *fp = &rule->fp;

	if (rule->kind != SFRAME_RULE_STEP)
		return rule->kind == SFRAME_RULE_OUTERMOST;
	if ((rule->flags & ~SFRAME_RULE_CHECKED) || rule->cfa_addend ||
	    sframe_rule_switches_stack(rule) || cfa->how != SFRAME_VALUE ||
	    (cfa->base != SFRAME_AMD64_SP && cfa->base != SFRAME_AMD64_FP) ||
	    cfa->offset <= 0 || cfa->offset > U16_MAX)
		return false;
	if (ra->how != SFRAME_DEREF || ra->base != SFRAME_BASE_CFA ||
	    ra->offset != SFRAME_AMD64_FIXED_RA)
		return false;
	if (fp->how == SFRAME_SAME)
		return cfa->base == SFRAME_AMD64_SP;
	return fp->how == SFRAME_DEREF && fp->base == SFRAME_BASE_CFA && fp->offset &&
	       fp->offset == (s8)fp->offset;
}

static inline u32 sframe_x86_64_compact(const struct sframe_rule *rule)
{
	union sframe_x86_64_compact_rule compact;

	compact.cfa_offset = (u16)rule->cfa.offset;
	compact.fp_offset = (s8)rule->fp.offset;
	compact.cfa_from_fp = rule->cfa.base != SFRAME_AMD64_SP;
	return sframe_x86_64_fits_compact(rule) ? compact.word : 0;
}

#define SFRAME_X86_64_ABI {				\
	.id = SFRAME_ABI_AMD64,				\
	.elf_machine = 62,				\
	.big_endian = false,				\
	.sp = SFRAME_AMD64_SP,				\
	.fp = SFRAME_AMD64_FP,				\
	.ra = SFRAME_AMD64_RA,				\
	.pc = SFRAME_AMD64_RA,				\
	.fixed_ra = SFRAME_AMD64_FIXED_RA,		\
	.signs_ra = false,				\
	.num_index_regs = SFRAME_X86_64_GENERAL_REGS,	\
	.saved_regs = SFRAME_X86_64_SAVED_REGS,		\
	.sigframe_offset = sframe_x86_64_sigframe_offset,	\
	.compact = sframe_x86_64_compact,		\
}

/* The decoder reads every ABI, but a walker is built for one. */
#if defined(CONFIG_X86_64) || defined(SFRAME_WALK_X86_64)

#define SFRAME_ARCH_SP			SFRAME_AMD64_SP
#define SFRAME_ARCH_FP			SFRAME_AMD64_FP
#define SFRAME_ARCH_RA			SFRAME_AMD64_RA
#define SFRAME_ARCH_PC			SFRAME_AMD64_RA
#define SFRAME_ARCH_SAVED_REGS		SFRAME_X86_64_SAVED_REGS
#define SFRAME_ARCH_NR_SAVED_REGS	5
#define SFRAME_ARCH_SYSCALL_RESULT	0	/* rax */
#define SFRAME_ARCH_GENERAL_REGS	SFRAME_X86_64_GENERAL_REGS
/* How far a call lowers SP. */
#define SFRAME_ARCH_CALL_BYTES		8
/* Whether the frame record, to which FP leads, always lies just below the CFA. */
#define SFRAME_ARCH_RECORD_ENDS_FRAME	true
/* Whether a program's entry code may clear RA and FP, and then jump rather than call. */
#define SFRAME_ARCH_ZEROS_ARE_A_ROOT	false

#define sframe_arch_sigframe_offset	sframe_x86_64_sigframe_offset

#define SFRAME_ARCH_SP_RULE(cfa_offset) {						\
	.kind = SFRAME_RULE_STEP,							\
	.cfa = { .how = SFRAME_VALUE, .base = SFRAME_AMD64_SP, .offset = (cfa_offset) }, \
	.ra = { .how = SFRAME_DEREF, .base = SFRAME_BASE_CFA, .offset = SFRAME_AMD64_FIXED_RA }, \
}

/* The rule at the first instruction of any function. */
#define SFRAME_ARCH_ENTRY_RULE		SFRAME_ARCH_SP_RULE(8)

/* syscall; pop %r11; pop %rcx; ret. The kernel's trampoline for return probes ends so. */
#define SFRAME_X86_64_PROBE_THUNK	"\0\0\x0f\x05\x41\x5b\x59\xc3"
/*
 * push %rcx; push %r11; push %rax; mov $__NR_uprobe, %rax; syscall; pop %rax; pop %r11;
 * pop %rcx; and a return. An optimised uprobe calls this, at the start of [uprobes-trampoline].
 * Newer kernels first move SP past the red zone, and their return moves it back.
 */
#define SFRAME_X86_64_UPROBE_THUNK \
	"\x51\x41\x53\x50\x48\xc7\xc0\x50\x01\0\0\x0f\x05\x58\x41\x5b\x59"

#define SFRAME_X86_64_UPROBE_STEP(STEP, ret, red_zone, position, pushed)		\
	STEP(SFRAME_X86_64_UPROBE_THUNK ret, position,				\
	     { .cfa = { (red_zone) + 8 + (pushed), SFRAME_AMD64_SP, SFRAME_VALUE },	\
	       .ra = { -8 - (red_zone), SFRAME_BASE_CFA, SFRAME_DEREF },		\
	       .kind = SFRAME_RULE_STEP, .flags = SFRAME_RULE_CHECKED },		\
	     .starts_page = true)

/* Each instruction of those: its thunk, its offset there, and its rule. */
#define SFRAME_ARCH_THUNK_STEPS(STEP) {					\
	STEP(SFRAME_X86_64_PROBE_THUNK, 4, SFRAME_ARCH_SP_RULE(24)), \
	STEP(SFRAME_X86_64_PROBE_THUNK, 6, SFRAME_ARCH_SP_RULE(16)), \
	STEP(SFRAME_X86_64_PROBE_THUNK, 7, SFRAME_ARCH_SP_RULE(8)), \
	SFRAME_X86_64_UPROBE_STEP(STEP, "\xc3", 0, 0, 0), \
	SFRAME_X86_64_UPROBE_STEP(STEP, "\xc3", 0, 1, 8), \
	SFRAME_X86_64_UPROBE_STEP(STEP, "\xc3", 0, 3, 16), \
	SFRAME_X86_64_UPROBE_STEP(STEP, "\xc3", 0, 4, 24), \
	SFRAME_X86_64_UPROBE_STEP(STEP, "\xc3", 0, 11, 24), \
	SFRAME_X86_64_UPROBE_STEP(STEP, "\xc3", 0, 13, 24), \
	SFRAME_X86_64_UPROBE_STEP(STEP, "\xc3", 0, 14, 16), \
	SFRAME_X86_64_UPROBE_STEP(STEP, "\xc3", 0, 16, 8), \
	SFRAME_X86_64_UPROBE_STEP(STEP, "\xc3", 0, 17, 0), \
	SFRAME_X86_64_UPROBE_STEP(STEP, "\xc2\x80\0", 128, 0, 0), \
	SFRAME_X86_64_UPROBE_STEP(STEP, "\xc2\x80\0", 128, 1, 8), \
	SFRAME_X86_64_UPROBE_STEP(STEP, "\xc2\x80\0", 128, 3, 16), \
	SFRAME_X86_64_UPROBE_STEP(STEP, "\xc2\x80\0", 128, 4, 24), \
	SFRAME_X86_64_UPROBE_STEP(STEP, "\xc2\x80\0", 128, 11, 24), \
	SFRAME_X86_64_UPROBE_STEP(STEP, "\xc2\x80\0", 128, 13, 24), \
	SFRAME_X86_64_UPROBE_STEP(STEP, "\xc2\x80\0", 128, 14, 16), \
	SFRAME_X86_64_UPROBE_STEP(STEP, "\xc2\x80\0", 128, 16, 8), \
	SFRAME_X86_64_UPROBE_STEP(STEP, "\xc2\x80\0", 128, 17, 0), \
}

#define sframe_compact_rule		sframe_x86_64_compact_rule

static inline bool sframe_compact_is_outermost(const union sframe_compact_rule *rule)
{
	return !rule->cfa_offset;
}

/* Whether the RA is still in its register. */
static inline bool sframe_compact_is_leaf(const union sframe_compact_rule *rule)
{
	(void)rule;
	return false;
}

static inline u64 sframe_compact_cfa(const union sframe_compact_rule *rule, u64 sp, u64 fp)
{
	return (rule->cfa_from_fp ? fp : sp) + rule->cfa_offset;
}

/* Gives the CFA, if the frame has a caller further up the stack, whose address is in memory. */
static inline bool sframe_compact_climbs(const union sframe_compact_rule *rule, u64 sp, u64 fp,
					 u64 *cfa)
{
	if (likely(!rule->cfa_from_fp)) {
		*cfa = sp + rule->cfa_offset;
		return true;
	}
	*cfa = fp + rule->cfa_offset;
	return *cfa > sp && rule->fp_offset;
}

/* Every step gives SP here. */
static inline bool sframe_compact_recover_sp(const union sframe_compact_rule *rule, u64 fp,
					     const u64 *sp)
{
	(void)rule;
	(void)fp;
	(void)sp;
	return true;
}

static inline u64 sframe_compact_ra_slot(const union sframe_compact_rule *rule, u64 cfa)
{
	(void)rule;
	return cfa + SFRAME_AMD64_FIXED_RA;
}

/* From the CFA; 0 if FP is unchanged. */
static inline s64 sframe_compact_fp_offset(const union sframe_compact_rule *rule)
{
	return rule->fp_offset;
}

#endif /* CONFIG_X86_64 || SFRAME_WALK_X86_64 */

#endif /* SFRAME_CORE_ARCH_X86_64_H */
