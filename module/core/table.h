/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A compiled table: one immutable block, made for look-up.
 *
 * Functions are gone. What is left is a flat, sorted list of the addresses at
 * which the rule changes. The span of those addresses is cut into buckets of
 * 1 << shift bytes, and index[] gives each bucket's first row. So a row needs
 * only its offset in its bucket and the number of one of the distinct rules.
 *
 * A row is read as a little-endian word, with the offset in its top bits and the
 * number below. Nearly always they fit in three bytes. The rows then overlap, and
 * a word's lowest byte belongs to the row before.
 *
 * A run of repeating stubs (a PLT) is a single row with an SFRAME_RULE_STUBS
 * rule. That rule leads to the rows of one stub, which follow all the others.
 */
#ifndef SFRAME_CORE_TABLE_H
#define SFRAME_CORE_TABLE_H

#include "rule.h"

#define SFRAME_MAX_SEGMENTS	16

#define SFRAME_MAX_SHIFT	16
/* A stub's rows take four bytes each, and have this shift. */
#define SFRAME_STUB_SHIFT	16

struct sframe_segment {
	u64 address;
	u64 offset;
	u64 size;
};

/* What a table is checked against: the file's ABI and its executable segments. */
struct sframe_code {
	u32 abi;
	u32 num_segments;
	struct sframe_segment segments[SFRAME_MAX_SEGMENTS];
};

/* Lies in the first bytes of an SFRAME_RULE_STUBS rule. */
struct sframe_stubs {
	u32 start;		/* from the table's base */
	u32 period;
	u32 first_row;		/* from the table's stub_rows */
	u32 num_rows;
};

/* All but the first two follow from those, and save a look-up some instructions. */
struct sframe_row_format {
	u32 shift;		/* at least 1 */
	u32 bytes;
	u32 below_offset;	/* the bits of a word that are not the offset's */
	u16 offset_shift;
	u16 number_shift;
};

#define SFRAME_ROW_FORMAT(shift, bytes) \
	{ shift, bytes, U32_MAX >> (shift), 32 - (shift), 32 - 8 * (bytes) }

struct sframe_table {
	u64 base;
	u32 span;
	struct sframe_row_format format;
	u32 num_segments;
	const u32 *index;
	const u8 *rows;
	const u32 *compact_rules;	/* by number, as @rules are; see struct sframe_abi */
	const u8 *stub_rows;
	const struct sframe_rule *rules;
	const struct sframe_segment *segments;

	u32 functions;
	u32 bad_functions;
	u32 section_rows;	/* that the accepted functions had */
	u32 num_rules;
	u32 version;
	u64 bytes;
};

/*
 * The rule at a link-time address or at a file offset, or NULL if there is
 * none. Never an SFRAME_RULE_NONE or SFRAME_RULE_STUBS rule. Any context.
 */
const struct sframe_rule *sframe_lookup(const struct sframe_table *table, u64 address);
const struct sframe_rule *sframe_lookup_offset(const struct sframe_table *table, u64 offset);

static __always_inline u32 sframe_row_word(const u8 *row)
{
	u32 word;

	__builtin_memcpy(&word, row, sizeof(word));
	return sframe_get32(SFRAME_HOST_IS_BIG_ENDIAN, word);
}

/*
 * The last of @count rows from @first on that starts at or before @offset in its bucket, or else
 * the row before them all. There always is one: both lists open with a spare row.
 */
static __always_inline u32 sframe_search_rows(const u8 *rows, u32 first, u32 count,
					      const struct sframe_row_format *format, u32 offset)
{
	u32 key = offset << format->offset_shift | format->below_offset;
	size_t bytes = format->bytes, left = count + 1, half;
	const u8 *row = rows + first * bytes - bytes;

	/* No branch depends on the data, so a look-up has little to mispredict. */
	for (; (half = left / 2); left -= half) {
		const u8 *middle = row + half * bytes;

		row = sframe_row_word(middle) <= key ? middle : row;
	}
	return (sframe_row_word(row) & format->below_offset) >> format->number_shift;
}

/* @offset counts from the table's base, and is less than its span. */
static __always_inline u32 sframe_rule_number(const struct sframe_table *table, u64 offset)
{
	const u32 *bucket;

	offset = sframe_index_nospec(offset, table->span);
	bucket = &table->index[offset >> table->format.shift];
	return sframe_search_rows(table->rows, bucket[0], bucket[1] - bucket[0], &table->format, offset);
}

/* Code in a process. An address + @bias is its offset in the file. */
struct sframe_mapped {
	const struct sframe_table *table;
	u64 start;
	u64 end;
	u64 bias;
	u32 file_id;
};

/* As much of such code as lies in one segment and in the table's span, so that one test admits an address. */
struct sframe_view {
	const struct sframe_table *table;
	u64 start;
	u64 size;
	u32 first;		/* where @start is, from the table's base */
	u32 file_id;
};

/* @address lies in @code. If the table does not reach it, this fails and changes nothing. */
bool sframe_view_set(struct sframe_view *view, const struct sframe_mapped *code, u64 address);

static __always_inline bool sframe_view_has(const struct sframe_view *view, u64 address)
{
	return address - view->start < view->size;
}

/* These two are for an address that the view has. */
static inline const struct sframe_rule *sframe_view_rule(const struct sframe_view *view, u64 address)
{
	return sframe_lookup(view->table, view->table->base + view->first + (address - view->start));
}

static __always_inline u32 sframe_view_compact_rule(const struct sframe_view *view, u64 address)
{
	u32 offset = view->first + (u32)(address - view->start);

	return view->table->compact_rules[sframe_rule_number(view->table, offset)];
}

#endif /* SFRAME_CORE_TABLE_H */
