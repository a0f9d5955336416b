// SPDX-License-Identifier: GPL-2.0-or-later
/* The sample path. An exact sample writes only to memory of its own CPU. */
#include <linux/percpu.h>

#include "core/walk.h"
#include "files/file.h"
#include "host.h"
#include "mm/space.h"
#include "sample.h"

#define CREATE_TRACE_POINTS
#include "events.h"

struct cpu_state {
	u64 exact_samples;
	u64 ends[SFRAME_NR_ENDS];	/* of the other samples */
	u64 stock_samples;
	u64 table_frames;
	u64 fp_frames;
	unsigned long table_epoch;
	bool cache_busy;
	struct sframe_cache cache;
};

static struct cpu_state __percpu *cpu_states;

/*
 * A walk that interrupts another goes without the cache. One that arrives
 * between the test and the store has finished before this one goes on.
 */
static struct sframe_cache *claim_cache(struct cpu_state *cpu)
{
	unsigned long epoch;

	if (READ_ONCE(cpu->cache_busy))
		return NULL;
	WRITE_ONCE(cpu->cache_busy, true);
	barrier();

	epoch = sfu_table_epoch();
	if (unlikely(cpu->table_epoch != epoch)) {
		memset(&cpu->cache, 0, sizeof(cpu->cache));
		cpu->table_epoch = epoch;
	}
	return &cpu->cache;
}

static void release_cache(struct cpu_state *cpu)
{
	barrier();
	WRITE_ONCE(cpu->cache_busy, false);
}

static void blame(const struct sfu_mapping_list *list, u64 address, bool guessed)
{
	const struct sfu_mapping *mapping = sfu_mappings_at(list, address);
	u64 program = READ_ONCE(current->mm->start_code);

	if (mapping) {
		sfu_file_blame(mapping->file, guessed ? SFU_GUESSED : SFU_INCOMPLETE);
		return;
	}
	/* JIT code has no file, so its program answers for it. */
	mapping = sfu_mappings_find(list, program, program + 1);
	if (mapping && sfu_memory_at(list, address) == SFRAME_JIT_CODE)
		sfu_file_blame(mapping->file, guessed ? SFU_JIT_GUESSED : SFU_JIT_INCOMPLETE);
}

static noinline void count_inexact(const struct sfu_mapping_list *list,
				   const struct sframe_walk *walk, const u64 *first,
				   enum sframe_end end)
{
	const u64 *gap = walk->first_gap;

	this_cpu_inc(cpu_states->ends[end]);
	this_cpu_add(cpu_states->fp_frames, walk->fp_frames);
	trace_sframe_walk_done(end, gap ? gap - first + 1 : 0, gap ? walk->last_gap - first + 1 : 0);
	/* The first code that had no rule is the one to fix, wherever the walk then ended. */
	if (end != SFRAME_END_DEPTH)
		blame(list, gap ? *gap : walk->next[-1], end == SFRAME_END_OUTERMOST);
}

static u32 walk_stack(struct pt_regs *regs, const struct sfu_mapping_list *list, u64 *first,
		      u32 room)
{
	struct cpu_state *cpu = this_cpu_ptr(cpu_states);
	struct sframe_host host = {
		.regs = regs,
		.pc = instruction_pointer(regs),
		.sp = user_stack_pointer(regs),
		.list = list,
		.read_limit = TASK_SIZE_MAX - sizeof(u64) + 1,
		.tag_bits = sfu_arch_tag_bits_to_keep(),
	};
	struct sframe_walk walk;
	enum sframe_end end;
	u32 stored;

	if (unlikely(current->utask))
		sfu_probes_real_registers(&host.pc, &host.sp);
	walk.host = &host;
	walk.cache = claim_cache(cpu);
	walk.cache_tag = list->tag;
	walk.at_function_entry = sfu_arch_probe_is_at_function_entry();
	walk.next = first;
	walk.limit = first + room;
	pagefault_disable();
	end = sframe_walk(&walk);
	pagefault_enable();
	if (walk.cache)
		release_cache(cpu);

	sfu_arch_note_first_caller(walk.first_gap != first || walk.at_function_entry);
	stored = walk.next - first;
	this_cpu_add(cpu_states->table_frames, stored - 1 - walk.fp_frames);
	if (likely(end == SFRAME_END_OUTERMOST && !walk.first_gap)) {
		this_cpu_inc(cpu_states->exact_samples);
		trace_sframe_walk_done(end, 0, 0);
	} else {
		count_inexact(list, &walk, first, end);
	}
	return stored;
}

/* During exec the registers are the old program's, and an io worker has none. */
static bool has_own_user_stack(struct pt_regs *regs)
{
	return current->mm && !current->in_execve &&
	       !(current->flags & (PF_KTHREAD | PF_IO_WORKER | PF_VCPU)) &&
	       sfu_arch_is_native(regs);
}

/**
 * sfu_sample - store the current task's user stack
 * @regs: the task's user registers
 * @first: where the innermost address goes
 * @room: how many addresses fit
 *
 * Context: Any, including NMI. Takes no lock and does not allocate.
 * Return: how many it stored; 0 if this sample is for the stock walker.
 */
u32 sfu_sample(struct pt_regs *regs, u64 *first, u32 room)
{
	const struct sfu_mapping_list *list = NULL;
	u32 stored = 0;

	preempt_disable();
	rcu_read_lock();
	if (room && has_own_user_stack(regs))
		list = sfu_space_list(current->mm);
	if (list && sfu_arch_can_read_user(regs)) {
		stored = walk_stack(regs, list, first, room);
	} else {
		if (room)
			sfu_arch_note_first_caller(false);
		this_cpu_inc(cpu_states->stock_samples);
	}
	rcu_read_unlock();
	preempt_enable();
	return stored;
}

void sfu_sample_status(struct sframe_status *status)
{
	unsigned int cpu, end;

	BUILD_BUG_ON(ARRAY_SIZE(status->ends) < SFRAME_NR_ENDS);
	for_each_possible_cpu(cpu) {
		const struct cpu_state *state = per_cpu_ptr(cpu_states, cpu);

		for (end = 0; end < SFRAME_NR_ENDS; end++)
			status->ends[end] += READ_ONCE(state->ends[end]);
		status->exact_samples += READ_ONCE(state->exact_samples);
		status->stock_samples += READ_ONCE(state->stock_samples);
		status->table_frames += READ_ONCE(state->table_frames);
		status->fp_frames += READ_ONCE(state->fp_frames);
	}
	status->ends[SFRAME_END_OUTERMOST] += status->exact_samples;
	for (end = 0; end < SFRAME_NR_ENDS; end++)
		status->samples += status->ends[end];
}

int sfu_sample_init(void)
{
	cpu_states = alloc_percpu(struct cpu_state);
	return cpu_states ? 0 : -ENOMEM;
}

void sfu_sample_exit(void)
{
	free_percpu(cpu_states);
}
