/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The walker's view of a process that ptrace has stopped. core/walk.h describes the interface. */
#ifndef SFRAME_STEPS_HOST_H
#define SFRAME_STEPS_HOST_H

#include "core/walk.h"

bool sframe_host_begin(struct sframe_host *host, u64 address);
void sframe_host_end(struct sframe_host *host);
bool sframe_host_read(struct sframe_host *host, u64 address, u64 *word);
u64 sframe_host_read_or(struct sframe_host *host, u64 address, u64 fallback);
void sframe_host_prefetch(struct sframe_host *host, u64 address, u64 distance);
bool sframe_host_view(struct sframe_host *host, u64 address, struct sframe_view *view);
enum sframe_memory sframe_host_memory(struct sframe_host *host, u64 address);
u64 sframe_host_register(struct sframe_host *host, unsigned int reg);
u64 sframe_host_strip(struct sframe_host *host, u64 address);
bool sframe_host_real_return(struct sframe_host *host, u64 sp, u64 slack, u64 *address);
struct sframe_jit_request *sframe_host_request(struct sframe_host *host, bool has_cache);
bool sframe_host_ask(struct sframe_host *host, struct sframe_jit_request *request);

#endif /* SFRAME_STEPS_HOST_H */
