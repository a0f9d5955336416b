// SPDX-License-Identifier: GPL-2.0-or-later
#include "table.h"

/*
 * The last of @count rows that starts at or before @offset, or else the row
 * before them all. There always is one: both lists open with a spare row.
 */
static __always_inline u32 rule_number(const u32 *rows, u32 count, u32 offset)
{
	u32 key = (offset << SFRAME_ROW_RULE_BITS) | SFRAME_ROW_RULE_MASK;
	const u32 *row = rows - 1;

	/* No branch depends on the data, so a look-up has little to mispredict. */
	for (count++; count > 1; count -= count / 2)
		row = row[count / 2] <= key ? row + count / 2 : row;
	return *row & SFRAME_ROW_RULE_MASK;
}

static noinline const struct sframe_rule *stub_rule(const struct sframe_table *table,
						    const struct sframe_rule *rule, u32 offset)
{
	struct sframe_stubs stubs;

	memcpy(&stubs, rule, sizeof(stubs));
	return &table->rules[rule_number(table->stub_rows + stubs.first_row, stubs.num_rows,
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
	rule = &table->rules[rule_number(table->rows + bucket[0], bucket[1] - bucket[0],
					 offset & ((1U << table->shift) - 1))];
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
