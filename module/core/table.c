// SPDX-License-Identifier: GPL-2.0-or-later
#include "table.h"

static __always_inline u32 row_word(const u8 *row)
{
	u32 word;

	memcpy(&word, row, sizeof(word));
	return sframe_get32(SFRAME_HOST_IS_BIG_ENDIAN, word);
}

/*
 * The last of @count rows that starts at or before @offset in its bucket, or else
 * the row before them all. There always is one: both lists open with a spare row.
 */
static __always_inline u32 rule_number(const u8 *rows, u32 count, u32 row_bytes, u32 shift,
				       u32 offset)
{
	u32 below_offset = U32_MAX >> shift, key = offset << (32 - shift) | below_offset;
	const u8 *row = rows - row_bytes;

	/* No branch depends on the data, so a look-up has little to mispredict. */
	for (count++; count > 1; count -= count / 2) {
		const u8 *middle = row + (size_t)(count / 2) * row_bytes;

		row = row_word(middle) <= key ? middle : row;
	}
	return (row_word(row) & below_offset) >> (32 - 8 * row_bytes);
}

static noinline const struct sframe_rule *stub_rule(const struct sframe_table *table,
						    const struct sframe_rule *rule, u32 offset)
{
	struct sframe_stubs stubs;

	memcpy(&stubs, rule, sizeof(stubs));
	return &table->rules[rule_number(table->stub_rows + stubs.first_row * sizeof(u32),
					 stubs.num_rows, sizeof(u32), SFRAME_STUB_SHIFT,
					 (offset - stubs.start) % stubs.period)];
}

const struct sframe_rule *sframe_lookup(const struct sframe_table *table, u64 address)
{
	u64 offset = address - table->base;
	const struct sframe_rule *rule;
	const u32 *bucket;

	if (offset >= table->span)
		return NULL;
	offset = sframe_index_nospec(offset, table->span);
	bucket = &table->index[offset >> table->shift];
	rule = &table->rules[rule_number(table->rows + (size_t)bucket[0] * table->row_bytes,
					 bucket[1] - bucket[0], table->row_bytes, table->shift,
					 offset)];
	if (unlikely(rule->kind == SFRAME_RULE_STUBS))
		rule = stub_rule(table, rule, offset);
	return rule->kind == SFRAME_RULE_NONE ? NULL : rule;
}

const struct sframe_rule *sframe_lookup_offset(const struct sframe_table *table, u64 offset)
{
	u32 i;

	for (i = 0; i < table->num_segments; i++) {
		const struct sframe_segment *segment = &table->segments[i];

		if (offset - segment->offset < segment->size)
			return sframe_lookup(table, offset - segment->offset + segment->address);
	}
	return NULL;
}
