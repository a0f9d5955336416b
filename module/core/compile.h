/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From an SFrame section to a table, in time and memory linear in the section. */
#ifndef SFRAME_CORE_COMPILE_H
#define SFRAME_CORE_COMPILE_H

#include "decode.h"
#include "table.h"

/* What the caller provides. Embed it in a larger struct to pass state. */
struct sframe_env {
	/* On failure it returns NULL, and may replace *error with a better reason. */
	void *(*alloc)(struct sframe_env *env, size_t size, enum sframe_error *error);
	void (*free)(struct sframe_env *env, void *memory);
	/* Optional: called every few thousand rows. */
	void (*yield)(struct sframe_env *env);
	/* Optional: called for each function that is left out. */
	void (*bad_function)(struct sframe_env *env, const struct sframe_function *fn,
			     const struct sframe_refusal *refusal);
	u64 max_bytes;		/* for the section, and for its table */
	u64 hash_seed;		/* unknown to the file's author; it changes no result */
};

/* Allocates through @env. On failure, @refusal says why. */
void *sframe_alloc(struct sframe_env *env, u64 size, struct sframe_refusal *refusal);

/*
 * Returns a block from env->alloc that does not refer to @section, or NULL if
 * the table is refused.
 */
struct sframe_table *sframe_compile(struct sframe_env *env, const struct sframe_section *section,
				    const struct sframe_code *code, struct sframe_refusal *refusal);

#endif /* SFRAME_CORE_COMPILE_H */
