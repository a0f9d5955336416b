/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A rule says how to get from a frame to its caller's. The canonical frame
 * address (CFA) is the caller's stack pointer; RA is the return address and FP
 * the caller's frame pointer. Every row of every version decodes to this form.
 */
#ifndef SFRAME_CORE_RULE_H
#define SFRAME_CORE_RULE_H

#include "saves.h"

enum sframe_how {
	SFRAME_SAME,		/* still in its own register */
	SFRAME_VALUE,		/* base + offset */
	SFRAME_DEREF,		/* the word at base + offset */
};

#define SFRAME_BASE_CFA		U8_MAX

/* It is packed because rules are most of a small table. */
#pragma pack(push, 2)
struct sframe_place {
	s32 offset;
	u8 base;		/* a DWARF register number, or SFRAME_BASE_CFA */
	u8 how;			/* enum sframe_how */
};

#pragma pack(pop)

enum sframe_rule_kind {
	SFRAME_RULE_NONE,	/* the address is not covered */
	SFRAME_RULE_STEP,
	SFRAME_RULE_OUTERMOST,
	SFRAME_RULE_STUBS,	/* inside a table only; see table.h */
};

#define SFRAME_RULE_SIGNAL	0x1	/* the RA is an interrupted PC, not a call's end */
#define SFRAME_RULE_RA_SIGNED	0x2
#define SFRAME_RULE_INDEXED	0x4	/* add index_reg << index_shift to the CFA's base */
#define SFRAME_RULE_CHECKED	0x8	/* it agrees with the code, and @saves is valid */
#define SFRAME_RULE_AFTER_CLONE	0x10	/* a new thread runs this too, and has no caller */
#define SFRAME_RULE_JUMPS	0x20	/* the RA is where a jump is going, and so is not stored */

#define SFRAME_MAX_HOPS		2

/* What follows the hops. */
enum sframe_last_step {
	SFRAME_LAST_NONE,
	SFRAME_LAST_DEPTH,	/* the word at SP + operand is subtracted */
	SFRAME_LAST_SIZE,	/* that word is added */
	/*
	 * The last hop has read the SP of a suspended task, from a context that has its
	 * other registers too. Places count from that word's address + operand, and not
	 * from the CFA. A null pointer on the way means that there is no such task.
	 */
	SFRAME_LAST_CONTEXT,
};

/*
 * A runtime that switches stacks keeps the way back in its own records. Each hop
 * follows a pointer. The CFA's base can then be a register that the runtime
 * reserves, and so has in every frame the value that it had when interrupted.
 */
struct sframe_switch {
	s16 hops[SFRAME_MAX_HOPS];
	s16 operand;
	u8 num_hops;
	u8 last_step;		/* enum sframe_last_step */
};

/* Unused fields are zero and there is no padding, so equal rules have equal bytes. */
struct sframe_rule {
	struct sframe_place cfa;
	struct sframe_place ra;
	struct sframe_place fp;
	s16 cfa_addend;
	u8 kind;		/* enum sframe_rule_kind */
	u8 flags;
	u8 index_reg;
	u8 index_shift;
	struct sframe_switch stack_switch;
	struct sframe_saves saves;
};

#ifndef __CHECKER__	/* sparse ignores #pragma pack */
static_assert(sizeof(struct sframe_rule) == 40, "a rule has no padding");
#endif

static inline bool sframe_rule_switches_stack(const struct sframe_rule *rule)
{
	return rule->stack_switch.num_hops | rule->stack_switch.last_step;
}

#endif /* SFRAME_CORE_RULE_H */
