// SPDX-License-Identifier: GPL-2.0-or-later
/* The sample path. Between the daemon's looks, an exact sample writes only to memory of its own CPU. */
#include <linux/mm.h>
#include <linux/percpu.h>
#include <linux/slab.h>

#include "blame.h"
#include "core/walk.h"
#include "files/epoch.h"
#include "files/file.h"
#include "host.h"
#include "mm/spaces.h"
#include "sample.h"

#define CREATE_TRACE_POINTS
#include "events.h"

struct cpu_state {
	u64 sound_samples[SFRAME_END_DEPTH + 1];	/* each of whose frames had a rule */
	u64 frames;
	struct sframe_cache *cache;
	unsigned long table_epoch;
	bool cache_busy;
	u64 stock_samples;
	u64 fp_frames;
	/* Of the other samples */
	u64 ends[SFRAME_NR_ENDS];
	struct sframe_inexact blames[SFRAME_NR_BLAMES];
};

static DEFINE_PER_CPU_ALIGNED(struct cpu_state, cpu_state);

static noinline void forget_replaced_rules(struct cpu_state *cpu, unsigned long epoch)
{
	sframe_cache_forget(cpu->cache, sfu_table_may_be_newer, cpu->table_epoch);
	cpu->table_epoch = epoch;
}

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
	if (unlikely(cpu->table_epoch != epoch))
		forget_replaced_rules(cpu, epoch);
	return cpu->cache;
}

static void release_cache(struct cpu_state *cpu)
{
	barrier();
	WRITE_ONCE(cpu->cache_busy, false);
}

/* Where stacks are deep, most end at the limit. That is no file's fault, and no news for the daemon. */
static __always_inline void count_sound(struct sfu_space *space, enum sframe_end end)
{
	this_cpu_inc(cpu_state.sound_samples[end]);
	if (trace_sframe_walk_done_enabled())
		trace_sframe_walk_done(end, 0, 0, end == SFRAME_END_DEPTH ? SFRAME_BLAME_DEPTH : 0, 0);
	sfu_spaces_note_sample(space, true);
}

static noinline void count_inexact(const struct sframe_walk *walk, enum sframe_end end)
{
	const u64 *first = walk->first, *gap = walk->first_gap;
	bool is_guessed = end == SFRAME_END_OUTERMOST;
	enum sframe_blame blame;
	struct sfu_file *file;

	blame = sfu_blame(walk, end, &file);
	this_cpu_inc(cpu_state.ends[end]);
	this_cpu_add(cpu_state.fp_frames, walk->fp_frames);
	if (is_guessed)
		this_cpu_inc(cpu_state.blames[blame].guessed);
	else
		this_cpu_inc(cpu_state.blames[blame].cut);
	if (file)
		sfu_file_blame(file, blame, is_guessed);
	trace_sframe_walk_done(end, gap ? gap - first + 1 : 0, gap ? walk->last_gap - first + 1 : 0,
			       blame, file ? file->id : 0);
	sfu_spaces_note_sample(walk->host->space, false);
}

static __always_inline u32 walk_stack(struct pt_regs *regs, struct sfu_space *space, u64 tag,
				      const struct sfu_mapping_list *list, u64 *first, u32 room)
{
	struct cpu_state *cpu = this_cpu_ptr(&cpu_state);
	/* To clear these first would cost as much as a frame. sframe_walk() sets the rest. */
	struct sframe_host host __uninitialized;
	struct sframe_walk walk __uninitialized;
	enum sframe_end end;
	u32 stored;

	sfu_host_init(&host, regs, space, list);
	walk.at_function_entry = false;
	if (unlikely(current->utask)) {
		sfu_probes_real_registers(&host.pc, &host.sp);
		walk.at_function_entry = sfu_arch_probe_is_at_function_entry();
	}
	walk.host = &host;
	walk.cache = claim_cache(cpu);
	walk.cache_tag = tag;
	walk.first = first;
	walk.limit = first + room;
	pagefault_disable();
	end = sframe_walk(&walk);
	pagefault_enable();
	if (walk.cache)
		release_cache(cpu);

	stored = walk.next - first;
	if (likely(!walk.first_gap && end <= SFRAME_END_DEPTH)) {
		count_sound(space, end);
	} else {
		/* On its way out of execve() a task has the new registers, and no code is listed yet. */
		if (walk.first_gap && host.sp == current->mm->start_stack)
			return 0;
		count_inexact(&walk, end);
	}
	sfu_arch_note_first_caller(walk.first_gap != first || walk.at_function_entry);
	this_cpu_add(cpu_state.frames, stored);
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
	struct sfu_space *space = NULL;
	u32 stored = 0;
	u64 tag = 0;

	rcu_read_lock_sched();
	if (room && has_own_user_stack(regs))
		space = sfu_spaces_find_rcu(current->mm);
	if (space) {
		tag = smp_load_acquire(&space->tag);	/* see sfu_space_retag() */
		list = rcu_dereference_sched(space->list);
	}
	if (list && sfu_arch_can_read_user(regs))
		stored = walk_stack(regs, space, tag, list, first, room);
	if (!stored) {
		if (room)
			sfu_arch_note_first_caller(false);
		this_cpu_inc(cpu_state.stock_samples);
	}
	rcu_read_unlock_sched();
	return stored;
}

void sfu_sample_status(struct sframe_status *status)
{
	unsigned int cpu, end, blame;
	u64 frames = 0, too_deep = 0;

	for_each_possible_cpu(cpu) {
		const struct cpu_state *state = per_cpu_ptr(&cpu_state, cpu);

		for (end = 0; end < SFRAME_NR_ENDS; end++)
			status->ends[end] += READ_ONCE(state->ends[end]);
		for (blame = 0; blame < SFRAME_NR_BLAMES; blame++) {
			status->blames[blame].guessed += READ_ONCE(state->blames[blame].guessed);
			status->blames[blame].cut += READ_ONCE(state->blames[blame].cut);
		}
		status->exact_samples += READ_ONCE(state->sound_samples[SFRAME_END_OUTERMOST]);
		too_deep += READ_ONCE(state->sound_samples[SFRAME_END_DEPTH]);
		status->stock_samples += READ_ONCE(state->stock_samples);
		frames += READ_ONCE(state->frames);
		status->fp_frames += READ_ONCE(state->fp_frames);
	}
	status->ends[SFRAME_END_OUTERMOST] += status->exact_samples;
	status->ends[SFRAME_END_DEPTH] += too_deep;
	status->blames[SFRAME_BLAME_DEPTH].cut += too_deep;
	for (end = 0; end < SFRAME_NR_ENDS; end++)
		status->samples += status->ends[end];
	/* A sample's first frame takes no step. The counts are not read at one moment. */
	status->table_frames = frames - min(frames, status->samples + status->fp_frames);
}

int sfu_sample_init(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		/* It is larger than a per-CPU allocation can be. */
		struct sframe_cache *cache = kvzalloc_node(sizeof(*cache), GFP_KERNEL, cpu_to_node(cpu));

		if (!cache) {
			sfu_sample_exit();
			return -ENOMEM;
		}
		per_cpu(cpu_state.cache, cpu) = cache;
	}
	return 0;
}

void sfu_sample_exit(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		kvfree(per_cpu(cpu_state.cache, cpu));
}
