/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The memory and the limits with which a table is compiled. */
#ifndef SFRAME_CORE_ENV_H
#define SFRAME_CORE_ENV_H

#include "decode.h"

/* What the caller provides. Embed it in a larger struct to pass state. */
struct sframe_env {
	/* On failure it returns NULL, and may replace *error with a better reason. */
	void *(*alloc)(struct sframe_env *env, size_t size, enum sframe_error *error);
	void (*free)(struct sframe_env *env, void *memory);
	/* For rules. A file's author must be unable to find collisions. It changes no result. */
	u64 (*hash)(struct sframe_env *env, const void *data, size_t size);
	/* Optional: called every few thousand rows. */
	void (*yield)(struct sframe_env *env);
	/* Optional: called for each function that is left out. */
	void (*bad_function)(struct sframe_env *env, const struct sframe_function *fn,
			     const struct sframe_refusal *refusal);
	u64 max_bytes;		/* for the section, and for its table */
};

/* Allocates through @env. On failure, @refusal says why. */
static inline void *sframe_alloc(struct sframe_env *env, u64 size, struct sframe_refusal *refusal)
{
	enum sframe_error error = SFRAME_ERR_NO_MEMORY;
	void *memory = NULL;

	if (size == (size_t)size)
		memory = env->alloc(env, size, &error);
	if (!memory)
		sframe_refuse(refusal, error, 0);
	return memory;
}

#endif /* SFRAME_CORE_ENV_H */
