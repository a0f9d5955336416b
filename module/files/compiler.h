/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs the core on a file's own table or on a supplied one, within a user's limits. */
#ifndef SFU_COMPILER_H
#define SFU_COMPILER_H

#include "files/file.h"
#include "files/read.h"

/* Both sleep, and give a block that @uid has been charged for, or NULL. Hold no lock. */

/* Fills in @own. A table of more than @max_bytes is refused. */
struct sframe_table *sfu_compile_own(const struct sfu_source *source, bool read_twice, u64 max_bytes,
				     kuid_t uid, struct sfu_own *own);

/* Writes the verdict into @answer. */
struct sframe_table *sfu_compile_supplied(const struct sframe_code *code, kuid_t uid,
					  struct sframe_answer *answer);

/* For a table that is not wanted after all. Accepts NULL. */
void sfu_discard_table(struct sframe_table *table, kuid_t uid);

#endif /* SFU_COMPILER_H */
