/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What every stepper uses. They compile for BPF, and natively for the tests.
 *
 * The verifier checks a function that is not static once, and not at each call. Linux 5.10
 * passes only numbers to such a function, so all share their state through a map.
 */
#ifndef SFRAME_STEPPERS_STEPPER_H
#define SFRAME_STEPPERS_STEPPER_H

#include <stdbool.h>

#include <sframe/jit.h>

#include "runtimes.h"

#ifdef __bpf__

#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

/* Defines name(index), which gives this CPU's element or NULL. The module nests no requests. */
#define STEPPER_STORE(name, element, count)			\
struct {							\
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);		\
	__uint(max_entries, count);				\
	__uint(key_size, sizeof(__u32));			\
	__uint(value_size, sizeof(element));			\
} name##s __weak SEC(".maps");					\
								\
static __always_inline typeof(element) *name(__u32 index)	\
{								\
	return bpf_map_lookup_elem(&name##s, &index);		\
}

static __always_inline bool read_user(void *to, __u32 size, __u64 address)
{
	return !bpf_probe_read_user(to, size, (const void *)address);
}

#else

/* It matters only to the verifier. */
#define __noinline

#define STEPPER_STORE(name, element, count)			\
struct {							\
	element items[count];					\
} name##s __weak;						\
								\
static __always_inline __typeof__(element) *name(__u32 index)	\
{								\
	return &name##s.items[index];				\
}

/* If it fails, it clears the bytes. */
bool read_user(void *to, __u32 size, __u64 address);

#endif

#define WORD 8

struct stepper_state {
	struct sframe_runtime runtime;
	__u64 base;
	__u64 process;
	__u64 file_offset;
	struct sframe_jit_frame frame;
	__u16 is_interrupted;
	__u16 knows_saved_registers;
	__u32 note;		/* from the step before; 0 at the first of a request */
	__u64 registers[SFRAME_JIT_REGISTERS];
};

STEPPER_STORE(stepper_state, struct stepper_state, 1)

enum step_result {
	STEP_UNSURE,
	STEP_DONE,		/* the state's frame is now the caller's */
	STEP_ROOT,
	STEP_NEEDS_REGISTERS,	/* those that callees save */
};

/* 0 if it cannot be read. */
static __always_inline __u64 read_word(__u64 address)
{
	__u64 word;

	read_user(&word, sizeof(word), address);
	return word;
}

static __always_inline int step_to(struct stepper_state *state, __u64 pc, __u64 sp, __u64 fp)
{
	if (!pc)
		return STEP_UNSURE;
	state->frame.pc = pc;
	state->frame.sp = sp;
	state->frame.fp = fp;
	return STEP_DONE;
}

/* For a frame whose record of the caller's FP and the return address ends at @cfa. */
static __always_inline int step_by_record(struct stepper_state *state, __u64 cfa)
{
	__u64 record[2];

	read_user(record, sizeof(record), cfa - sizeof(record));
	return step_to(state, record[1], cfa, record[0]);
}

/* One for each runtime. Each gives an enum step_result. */
int step_cpython(void);
int step_hotspot(void);
int step_luajit(void);
int step_php(void);
int step_v8(void);
int step_yjit(void);

void answer_request(struct sframe_jit_request *request);

#endif /* SFRAME_STEPPERS_STEPPER_H */
