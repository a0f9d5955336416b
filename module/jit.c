// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/percpu.h>

#include "compat.h"
#include "events.h"
#include "files/file.h"
#include "jit.h"

static DEFINE_PER_CPU(struct sframe_jit_request, requests);

static bool has_steppers(void)
{
	return !sfu_bpf_reads_can_deadlock() && trace_sframe_jit_step_enabled();
}

struct sframe_jit_request *sfu_jit_request(void)
{
	return has_steppers() ? this_cpu_ptr(&requests) : NULL;
}

/* @own is the mapping that holds the frame's PC, or the gap that does. */
bool sfu_jit_ask(const struct sfu_space *space, const struct sfu_mapping_list *list,
		 const struct sfu_code *own, struct sframe_jit_request *request)
{
	const struct sfu_code *code;
	unsigned long address;
	unsigned int slot;

	request->process = READ_ONCE(space->tag);
	request->file_offset = own->file ? request->frame.pc + own->bias : 0;
	request->num_callers = 0;
	request->reaches_root = false;
	request->needs_registers = false;
	for (slot = 0; slot < SFU_MAX_RUNTIMES; slot++) {
		address = READ_ONCE(space->runtimes[slot]);
		code = address ? sfu_mappings_at(list, address) : NULL;
		if (!code || !sfu_file_has_runtime(code->file) || (own->file && own->file != code->file))
			continue;
		/* See sfu_file_has_runtime() for the race. */
		request->runtime = data_race(code->file->runtime);
		request->base = -code->bias & ~SFU_BIAS_DIFFERS;
		trace_sframe_jit_step(request);
		if (sframe_jit_is_answered(request))
			return true;
	}
	return false;
}

void sfu_jit_status(struct sframe_status *status)
{
	if (has_steppers())
		status->flags |= SFRAME_STATUS_STEPPERS;
}
