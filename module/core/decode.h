/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Checked readers for a table's header, functions and rows. Any bytes are safe
 * input. Each returns false and fills in @refusal when a check fails.
 */
#ifndef SFRAME_CORE_DECODE_H
#define SFRAME_CORE_DECODE_H

#include "abi.h"
#include "rule.h"

/* Positions count from the first byte of the header. */
struct sframe_section {
	const u8 *data;
	const struct sframe_abi *abi;
	u64 address;
	u32 length;		/* of this table; a section can hold more after it */
	u32 fde_pos;
	u32 fre_pos;
	u32 fre_len;
	u32 num_fdes;
	u32 num_fres;
	u8 version;
	u8 flags;
	s8 fixed_fp;
	bool swap;
	bool allow_extended;	/* false unless the caller sets it */
};

struct sframe_function {
	u64 start;
	u32 size;
	u32 num_rows;
	u32 pos;		/* of its descriptor, which begins with the start field */
	u32 next_row_pos;
	u32 last_row_start;
	u8 start_width;
	u8 type;		/* SFRAME_FDE_DEFAULT, _FLEXIBLE or _EXTENDED */
	u8 period;		/* the stub size if the rows repeat, else 0 */
	bool signal;
	bool key_b;
	bool checked;
	u8 saves_bytes;		/* how many come between the attributes and the rows */
	struct sframe_saves saves;
};

struct sframe_row {
	u32 start;		/* from the start of the function, or of a stub */
	u32 pos;
	struct sframe_rule rule;
};

/* These return NULL for an architecture that is not known. */
const struct sframe_abi *sframe_abi_by_id(u32 id);
const struct sframe_abi *sframe_abi_by_machine(u16 elf_machine, bool big_endian);

/* @size is the room that the table has. Only the fixed header is read from @data. */
bool sframe_read_header(struct sframe_section *section, const void *data, u64 size, u64 address,
			struct sframe_refusal *refusal);

/* Needs @index < num_fdes. The start, size and pos are set even if it fails. */
bool sframe_read_function(const struct sframe_section *section, u32 index,
			  struct sframe_function *fn, struct sframe_refusal *refusal);

/* Reads the next of the function's num_rows rows. */
bool sframe_read_row(const struct sframe_section *section, struct sframe_function *fn,
		     struct sframe_row *row, struct sframe_refusal *refusal);

/* What a function with no rows means. */
void sframe_rowless_rule(const struct sframe_section *section, const struct sframe_function *fn,
			 struct sframe_rule *rule);

#endif /* SFRAME_CORE_DECODE_H */
