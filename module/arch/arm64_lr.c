// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/perf_event.h>
#include <asm/perf_regs.h>

#include "arch/arm64_lr.h"

DEFINE_PER_CPU(bool, sfu_first_caller_is_known);

/* For the sample that each context is writing, with preemption off. */
static DEFINE_PER_CPU(bool, hides_lr[PERF_NR_CONTEXTS]);

static bool *notrace this_context_hides_lr(void)
{
	return raw_cpu_ptr(&hides_lr[interrupt_context_level()]);
}

/* Whoever asks for any other register wants the registers themselves. */
static bool notrace samples_lr_for_its_callchain(const struct perf_event_attr *attr)
{
	const u64 wanted = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER;

	return (attr->sample_type & (wanted | PERF_SAMPLE_REGS_INTR)) == wanted &&
	       attr->sample_regs_user == BIT_ULL(PERF_REG_ARM64_LR) && !attr->exclude_callchain_user;
}

void notrace sfu_on_sample_output(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
				  struct ftrace_regs *fregs)
{
	const struct perf_event *event = (void *)ftrace_regs_get_argument(fregs, 3);

	*this_context_hides_lr() = this_cpu_read(sfu_first_caller_is_known) &&
				   samples_lr_for_its_callchain(&event->attr);
}

static u64 notrace no_register(struct pt_regs *regs, int index)
{
	return 0;
}

void notrace sfu_on_register_output(unsigned long ip, unsigned long parent_ip,
				    struct ftrace_ops *ops, struct ftrace_regs *fregs)
{
	if (*this_context_hides_lr())
		ftrace_regs_set_instruction_pointer(fregs, (unsigned long)no_register);
}
