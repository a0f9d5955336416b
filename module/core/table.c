// SPDX-License-Identifier: GPL-2.0-or-later
#include "table.h"

static noinline const struct sframe_rule *stub_rule(const struct sframe_table *table,
						    const struct sframe_rule *rule, u32 offset)
{
	static const struct sframe_row_format format = SFRAME_ROW_FORMAT(SFRAME_STUB_SHIFT, 4);
	struct sframe_stubs stubs;

	memcpy(&stubs, rule, sizeof(stubs));
	return &table->rules[sframe_search_rows(table->stub_rows, stubs.first_row, stubs.num_rows,
						&format, (offset - stubs.start) % stubs.period)];
}

const struct sframe_rule *sframe_lookup(const struct sframe_table *table, u64 address)
{
	u64 offset = address - table->base;
	const struct sframe_rule *rule;

	if (offset >= table->span)
		return NULL;
	rule = &table->rules[sframe_rule_number(table, offset)];
	if (unlikely(rule->kind == SFRAME_RULE_STUBS))
		rule = stub_rule(table, rule, offset);
	return rule->kind == SFRAME_RULE_NONE ? NULL : rule;
}

static __always_inline u64 least(u64 a, u64 b)
{
	return a < b ? a : b;
}

bool sframe_view_set(struct sframe_view *view, const struct sframe_mapped *code, u64 address)
{
	const struct sframe_table *table = code->table;
	const struct sframe_segment *segment;
	u64 in_segment, in_span, before;

	for (segment = table->segments; segment < table->segments + table->num_segments; segment++) {
		in_segment = address + code->bias - segment->offset;
		in_span = segment->address + in_segment - table->base;
		if (in_segment >= segment->size || in_span >= table->span)
			continue;
		before = least(address - code->start, least(in_segment, in_span));
		view->table = table;
		view->start = address - before;
		view->size = before + least(code->end - address,
					    least(segment->size - in_segment, table->span - in_span));
		view->first = in_span - before;
		view->file_id = code->file_id;
		return true;
	}
	return false;
}

const struct sframe_rule *sframe_lookup_offset(const struct sframe_table *table, u64 offset)
{
	const struct sframe_mapped code = { table, offset, offset + 1, 0, 0 };
	struct sframe_view view;

	return sframe_view_set(&view, &code, offset) ? sframe_view_rule(&view, offset) : NULL;
}
