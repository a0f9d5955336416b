/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Between the module and the steppers, which are BPF programs that find the callers
 * of frames in JIT code. Like the control device, it is private to one version.
 */
#ifndef SFRAME_JIT_H
#define SFRAME_JIT_H

#include <linux/types.h>

#define SFRAME_RUNTIME_DETAILS	20
#define SFRAME_JIT_REGISTERS	31
#define SFRAME_JIT_MAX_CALLERS	16

/* What the daemon has found in a file that holds a runtime. The module only passes it on. */
struct sframe_runtime {
	__u8 kind;		/* 0: there is none */
	__u8 has_stepper;	/* 0: its version or layout is not known */
	__u16 version;
	__u32 position;		/* of some data, from the request's @base */
	__u16 details[SFRAME_RUNTIME_DETAILS];
};

struct sframe_jit_frame {
	__u64 pc;
	__u64 sp;
	__u64 fp;
};

/* The argument of the writable tracepoint sframe_jit_step. */
struct sframe_jit_request {
	struct sframe_runtime runtime;
	__u64 base;		/* where the runtime's file would start, going by its code */
	__u64 process;		/* differs between address spaces, and after a file is unmapped */
	__u64 file_offset;	/* of the PC, if it is in the runtime's own file; otherwise 0 */
	struct sframe_jit_frame frame;
	__u16 is_interrupted;	/* @registers are valid, and the PC is no return address */
	__u16 knows_saved_registers;	/* those that callees save are valid; 0 is unknown */

	/* The answer. With none of these, no stepper is sure. */
	__u16 num_callers;
	__u8 reaches_root;	/* the last frame has no caller */
	__u8 needs_registers;	/* it should be asked again with @knows_saved_registers */
	struct sframe_jit_frame callers[SFRAME_JIT_MAX_CALLERS];

	__u64 registers[SFRAME_JIT_REGISTERS];	/* by DWARF's numbers */
};

static inline int sframe_jit_is_answered(const struct sframe_jit_request *request)
{
	return request->num_callers || request->reaches_root || request->needs_registers;
}

#endif /* SFRAME_JIT_H */
