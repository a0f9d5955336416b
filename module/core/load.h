/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From an ELF file to its table. */
#ifndef SFRAME_CORE_LOAD_H
#define SFRAME_CORE_LOAD_H

#include "compile.h"
#include "unloaded.h"

#define SFRAME_ANY_ABI 0

struct sframe_layout {
	struct sframe_code code;
	struct sframe_segment sframe;
	u64 sframe_header_offset;	/* of its program header; 0 if there is none */
	struct sframe_section_headers sections;
};

/* Fails for a file that is not for @abi, unless that is SFRAME_ANY_ABI. */
bool sframe_read_layout(struct sframe_reader *reader, u32 abi, struct sframe_layout *layout,
			struct sframe_refusal *refusal);

/* Compiles the file's unloaded table if it has one, or else that of PT_GNU_SFRAME. */
struct sframe_table *sframe_load(struct sframe_env *env, struct sframe_reader *reader,
				 const struct sframe_layout *layout, struct sframe_refusal *refusal);

#endif /* SFRAME_CORE_LOAD_H */
