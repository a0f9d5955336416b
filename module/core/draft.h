/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A table in the making, private to the compiler. compile.c decides what goes
 * in; draft.c stores it, and packs it once its size is known.
 */
#ifndef SFRAME_CORE_DRAFT_H
#define SFRAME_CORE_DRAFT_H

#include "env.h"
#include "table.h"

#define SFRAME_NO_RULE		0	/* the number of the SFRAME_RULE_NONE rule */
#define SFRAME_MAX_RULES	U16_MAX

/* Addresses at which the rule changes, in order. The first is a spare. */
struct sframe_changes {
	u32 *offsets;
	u16 *rules;
	u32 count;
};

struct sframe_draft {
	struct sframe_env *env;
	const struct sframe_abi *abi;
	void *memory;
	struct sframe_changes code;
	u32 *stub_rows;		/* as words; the first is a spare */
	u32 num_stub_rows;
	struct sframe_rule *rules;
	u32 num_rules;
	u32 max_rules;
	u16 *slots;		/* an open hash table of rule numbers */
	u32 slot_mask;
	u64 base;
};

bool sframe_draft_init(struct sframe_draft *draft, struct sframe_env *env,
		       const struct sframe_section *section, struct sframe_refusal *refusal);
void sframe_draft_release(struct sframe_draft *draft);

/* The rule's number, or -1 when there are too many distinct rules. */
int sframe_draft_rule(struct sframe_draft *draft, const struct sframe_rule *rule);

struct sframe_table *sframe_draft_pack(const struct sframe_draft *draft,
				       const struct sframe_code *code, struct sframe_refusal *refusal);

#endif /* SFRAME_CORE_DRAFT_H */
