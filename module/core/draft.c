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
	draft->abi = section->abi;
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
	slot = draft->env->hash(draft->env, rule, sizeof(*rule)) & draft->slot_mask;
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

static void put_row(u8 *row, u32 word)
{
	word = sframe_get32(SFRAME_HOST_IS_BIG_ENDIAN, word);
	memcpy(row, &word, sizeof(word));
}

/* From the last, since each word reaches into the row before. */
static void pack_rows(const struct sframe_draft *draft, const struct sframe_table *table,
		      u32 num_buckets, u32 *index, u8 *rows)
{
	u32 shift = table->format.shift, row_bytes = table->format.bytes;
	const struct sframe_changes *code = &draft->code;
	u32 bucket = num_buckets, i;

	for (i = code->count - 1; i; i--) {
		u32 offset = code->offsets[i];

		while (bucket > offset >> shift)
			index[bucket--] = i + 1;
		put_row(rows + (size_t)i * row_bytes,
			offset << (32 - shift) | (u32)code->rules[i] << (32 - 8 * row_bytes));
		if (i % ROWS_PER_YIELD == 0 && draft->env->yield)
			draft->env->yield(draft->env);
	}
	put_row(rows, SFRAME_NO_RULE);
	do {
		index[bucket] = 1;
	} while (bucket--);
}

static const u8 *pack_stub_rows(const struct sframe_draft *draft, u8 *rows)
{
	u32 i;

	for (i = 0; i < draft->num_stub_rows; i++)
		put_row(rows + i * sizeof(u32), draft->stub_rows[i]);
	return rows;
}

static const u32 *pack_compact_rules(const struct sframe_draft *draft, u32 *words)
{
	u32 i;

	for (i = 0; i < draft->num_rules; i++)
		words[i] = draft->abi->compact(&draft->rules[i]);
	return words;
}

static u32 choose_shift(u32 span, u32 num_rows)
{
	u32 shift = 1;

	while (shift < SFRAME_MAX_SHIFT && span >> shift > num_rows / MIN_ROWS_PER_BUCKET)
		shift++;
	return shift;
}

struct sframe_table *sframe_draft_pack(const struct sframe_draft *draft,
				       const struct sframe_code *code, struct sframe_refusal *refusal)
{
	u32 span = draft->code.offsets[draft->code.count - 1];
	u32 shift = choose_shift(span, draft->code.count), num_buckets = (span >> shift) + 1;
	u32 row_bytes = draft->num_rules <= 1U << (24 - shift) ? 3 : 4;
	u64 segment_bytes = code->num_segments * sizeof(struct sframe_segment);
	u64 rule_bytes = draft->num_rules * sizeof(struct sframe_rule);
	u64 compact_bytes = draft->num_rules * sizeof(u32);
	u64 stub_bytes = (u64)draft->num_stub_rows * sizeof(u32);
	u64 index_bytes = (num_buckets + 1ULL) * sizeof(u32);
	u64 all_row_bytes = (draft->code.count - 1ULL) * row_bytes + sizeof(u32);
	struct sframe_table *table;
	u32 *index;
	u8 *cursor;
	u64 bytes;

	bytes = sizeof(*table) + segment_bytes + rule_bytes + compact_bytes + stub_bytes +
		index_bytes + all_row_bytes;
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
		.format = SFRAME_ROW_FORMAT(shift, row_bytes),
		.num_segments = code->num_segments,
		.num_rules = draft->num_rules,
		.bytes = bytes,
	};
	table->segments = memcpy(carve(&cursor, segment_bytes), code->segments, segment_bytes);
	table->rules = memcpy(carve(&cursor, rule_bytes), draft->rules, rule_bytes);
	table->compact_rules = pack_compact_rules(draft, carve(&cursor, compact_bytes));
	table->stub_rows = pack_stub_rows(draft, carve(&cursor, stub_bytes));
	index = carve(&cursor, index_bytes);
	pack_rows(draft, table, num_buckets, index, cursor);
	table->index = index;
	table->rows = cursor;
	return table;
}
