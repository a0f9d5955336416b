/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finding what HotSpot knows of the code at an address. It is read anew for each sample. */
#ifndef SFRAME_STEPPERS_HOTSPOT_CODE_H
#define SFRAME_STEPPERS_HOTSPOT_CODE_H

#include "stepper.h"

enum hotspot_code_kind {
	CODE_UNKNOWN,
	CODE_CALL_STUB,		/* where Java code returns to C */
	CODE_INTERPRETER,
	CODE_METHOD,		/* from C1 or C2 */
	CODE_WRAPPER,		/* of a native method */
	CODE_DISPATCHER,	/* it ends by jumping to its caller's callee */
	CODE_ADAPTER,		/* likewise, between interpreted and compiled code */
	CODE_STUB,
};

struct hotspot_code {
	__u64 low, high;
	__u64 frame_complete;	/* the end of the prologue */
	__s64 frame_bytes;	/* with the return address; 0 or less: not known */
	__u64 interpreter, interpreter_end;
	__u64 call_stub_return;
};

STEPPER_STORE(hotspot_code, struct hotspot_code, 1)

/* Fills in hotspot_code(0) for the stepper's frame, and gives an enum hotspot_code_kind. */
int hotspot_find_code(void);

#endif /* SFRAME_STEPPERS_HOTSPOT_CODE_H */
