/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the table that "sframe-lint --fix" adds. <sframe/unloaded.h> has its format. */
#ifndef SFRAME_CORE_UNLOADED_H
#define SFRAME_CORE_UNLOADED_H

#include <sframe/unloaded.h>

#include "reader.h"
#include "table.h"

/* What the ELF header says of the section headers. None of it has been checked. */
struct sframe_section_headers {
	u64 offset;
	u16 entry_size;
	u16 count;
	u16 names_index;
};

/*
 * Sets @table to the place of the unloaded table, whose footer comes right
 * after it. If the file has none, the size is zero.
 *
 * Returns false if the file has one that must not be used. When that is because
 * the code has changed, @table is still set.
 */
bool sframe_find_unloaded(struct sframe_reader *reader, const struct sframe_section_headers *headers,
			  const struct sframe_code *code, struct sframe_segment *table,
			  struct sframe_refusal *refusal);

#endif /* SFRAME_CORE_UNLOADED_H */
