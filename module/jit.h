/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Asks the steppers about a frame in JIT code. They are BPF programs on a tracepoint, so
 * the verifier bounds them, and the module knows no runtime.
 */
#ifndef SFU_JIT_H
#define SFU_JIT_H

#include <sframe/uapi.h>

#include "mm/space.h"

/* Both are for the sample that has this CPU's cache. core/walk.h describes them. */
struct sframe_jit_request *sfu_jit_request(void);
bool sfu_jit_ask(const struct sfu_space *space, const struct sfu_mapping_list *list,
		 const struct sfu_code *own, struct sframe_jit_request *request);

void sfu_jit_status(struct sframe_status *status);

#endif /* SFU_JIT_H */
