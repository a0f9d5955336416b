// SPDX-License-Identifier: GPL-2.0-or-later
#include "draft.h"

/* The index then costs at most half a byte a row, and a bucket is about a cache line. */
#define MIN_ROWS_PER_BUCKET	8
#define ROWS_PER_YIELD		65536

/* Takes the next @bytes of a block. */
static void *carve(u8 **cursor, u64 bytes)
{
	void *part = *cursor;

	*cursor += bytes;
	return part;
}

bool sframe_draft_init(struct sframe_draft *draft, struct sframe_env *env,
		       const struct sframe_section *section, struct sframe_refusal *refusal)
{
	/* Besides its rows, a function adds at most one change at each end. */
	u64 max_changes = 1 + section->num_fres + 2 * (u64)section->num_fdes;
	u64 max_stub_rows = 1 + section->num_fres + (u64)section->num_fdes;
	u64 max_rules = max_stub_rows < SFRAME_MAX_RULES ? max_stub_rows : SFRAME_MAX_RULES;
	u64 num_slots = 2;
	u8 *cursor;

	while (num_slots < 2 * max_rules)
		num_slots *= 2;
	cursor = sframe_alloc(env, max_rules * sizeof(struct sframe_rule) +
				   (max_changes + max_stub_rows) * sizeof(u32) +
				   (max_changes + num_slots) * sizeof(u16), refusal);
	if (!cursor)
		return false;

	draft->env = env;
	draft->memory = cursor;
	draft->rules = carve(&cursor, max_rules * sizeof(struct sframe_rule));
	draft->code.offsets = carve(&cursor, max_changes * sizeof(u32));
	draft->stub_rows = carve(&cursor, max_stub_rows * sizeof(u32));
	draft->code.rules = carve(&cursor, max_changes * sizeof(u16));
	draft->slots = carve(&cursor, num_slots * sizeof(u16));
	draft->max_rules = max_rules;
	draft->slot_mask = num_slots - 1;
	memset(draft->slots, 0, num_slots * sizeof(u16));

	memset(&draft->rules[SFRAME_NO_RULE], 0, sizeof(struct sframe_rule));
	draft->code.offsets[0] = 0;
	draft->code.rules[0] = SFRAME_NO_RULE;
	draft->stub_rows[0] = SFRAME_NO_RULE;
	draft->num_rules = 1;
	draft->code.count = 1;
	draft->num_stub_rows = 1;
	draft->base = 0;
	return true;
}

void sframe_draft_release(struct sframe_draft *draft)
{
	draft->env->free(draft->env, draft->memory);
}

int sframe_draft_rule(struct sframe_draft *draft, const struct sframe_rule *rule)
{
	u32 slot;

	if (rule->kind == SFRAME_RULE_NONE)
		return SFRAME_NO_RULE;

	/* At least half of the slots are empty, so this ends. */
	slot = sframe_hash(draft->env->hash_seed, rule, sizeof(*rule)) & draft->slot_mask;
	for (; draft->slots[slot]; slot = (slot + 1) & draft->slot_mask) {
		if (!memcmp(&draft->rules[draft->slots[slot]], rule, sizeof(*rule)))
			return draft->slots[slot];
	}
	if (draft->num_rules == draft->max_rules)
		return -1;
	draft->rules[draft->num_rules] = *rule;
	draft->slots[slot] = draft->num_rules++;
	return draft->slots[slot];
}

static void pack_rows(const struct sframe_draft *draft, u32 shift, u32 num_buckets, u32 *index,
		      u32 *rows)
{
	const struct sframe_changes *code = &draft->code;
	u32 bucket = 0, i;

	rows[0] = SFRAME_NO_RULE;
	for (i = 1; i < code->count; i++) {
		u32 offset = code->offsets[i];

		while (bucket <= offset >> shift)
			index[bucket++] = i;
		rows[i] = (offset & ((1U << shift) - 1)) << SFRAME_ROW_RULE_BITS | code->rules[i];
		if (i % ROWS_PER_YIELD == 0 && draft->env->yield)
			draft->env->yield(draft->env);
	}
	while (bucket <= num_buckets)
		index[bucket++] = code->count;
}

struct sframe_table *sframe_draft_pack(const struct sframe_draft *draft,
				       const struct sframe_code *code, struct sframe_refusal *refusal)
{
	u32 span = draft->code.offsets[draft->code.count - 1];
	u64 segment_bytes = code->num_segments * sizeof(struct sframe_segment);
	u64 rule_bytes = draft->num_rules * sizeof(struct sframe_rule);
	u64 stub_bytes = (u64)draft->num_stub_rows * sizeof(u32);
	u64 row_bytes = (u64)draft->code.count * sizeof(u32);
	u32 shift = 0, num_buckets, *index, *rows;
	struct sframe_table *table;
	u64 index_bytes, bytes;
	u8 *cursor;

	while (shift < SFRAME_MAX_SHIFT && span >> shift > draft->code.count / MIN_ROWS_PER_BUCKET)
		shift++;
	num_buckets = (span >> shift) + 1;
	index_bytes = (num_buckets + 1ULL) * sizeof(u32);
	bytes = sizeof(*table) + segment_bytes + rule_bytes + index_bytes + row_bytes + stub_bytes;
	if (bytes > draft->env->max_bytes) {
		sframe_refuse(refusal, SFRAME_ERR_TOO_LARGE, 0);
		return NULL;
	}
	cursor = sframe_alloc(draft->env, bytes, refusal);
	if (!cursor)
		return NULL;

	table = carve(&cursor, sizeof(*table));
	*table = (struct sframe_table){
		.base = draft->base,
		.span = span,
		.shift = shift,
		.num_segments = code->num_segments,
		.num_rules = draft->num_rules,
		.bytes = bytes,
	};
	table->segments = memcpy(carve(&cursor, segment_bytes), code->segments, segment_bytes);
	table->rules = memcpy(carve(&cursor, rule_bytes), draft->rules, rule_bytes);
	table->stub_rows = memcpy(carve(&cursor, stub_bytes), draft->stub_rows, stub_bytes);
	index = carve(&cursor, index_bytes);
	rows = carve(&cursor, row_bytes);
	pack_rows(draft, shift, num_buckets, index, rows);
	table->index = index;
	table->rows = rows;
	return table;
}
