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

struct sframe_table {
	u64 base;
	u32 span;
	u32 shift;		/* at least 1 */
	u32 row_bytes;
	u32 num_segments;
	const u32 *index;
	const u8 *rows;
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

#endif /* SFRAME_CORE_TABLE_H */
