/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From an SFrame section to a table, in time and memory linear in the section. */
#ifndef SFRAME_CORE_COMPILE_H
#define SFRAME_CORE_COMPILE_H

#include "env.h"
#include "table.h"

/*
 * Returns a block from env->alloc that does not refer to @section, or NULL if
 * the table is refused.
 */
struct sframe_table *sframe_compile(struct sframe_env *env, const struct sframe_section *section,
				    const struct sframe_code *code, struct sframe_refusal *refusal);

#endif /* SFRAME_CORE_COMPILE_H */
