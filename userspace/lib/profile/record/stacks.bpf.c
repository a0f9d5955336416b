// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Counts user stacks. Once the module is loaded, the ordinary bpf_get_stack()
 * returns whole stacks, and the module's tracepoint says how far to trust each.
 */
#include <linux/bpf.h>
#include <linux/bpf_perf_event.h>
#include <linux/errno.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "stacks.h"

#define GENERATIONS	4096
#define PF_EXITING	0x00000004
#define PF_KTHREAD	0x00200000

/* libbpf finds these few fields in the running kernel's BTF. */
struct task_struct {
	int pid;
	int tgid;
	unsigned int flags;
	unsigned int __state;
} __attribute__((preserve_access_index));

struct task_struct___before_5_14 {
	long state;
} __attribute__((preserve_access_index));

/*
 * The whole stack is the key, so two stacks cannot be taken for one as they can
 * in a stack-trace map. The loader sets the sizes of this map and the next two.
 */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(value_size, sizeof(struct stack_count));
} counts SEC(".maps");

/* The stack of each blocked thread, and since when. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(key_size, sizeof(__u32));
} waits SEC(".maps");

/* A key is too large for BPF's own stack. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(max_entries, 1);
} scratch SEC(".maps");

/* The last walk on each CPU, whoever asked for it. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct stack_walk));
	__uint(max_entries, 1);
} last_walk SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
	__uint(max_entries, 1);
} cgroup SEC(".maps");

/* libbpf keeps the sampling events here. */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} events SEC(".maps");

/* The loader sets these, and the verifier then takes them as constants. */
struct {
	__u32 max_depth;
	__u32 max_kernel_depth;
	__u32 target;		/* enum stacks_target */
} settings SEC(".rodata");

SEC(".data") __u32 launcher;	/* a thread whose children are followed, though it is not */
SEC(".data") __u16 period;
SEC(".data") __u64 period_start;
SEC(".data") __u64 lost_to_full_map;
SEC(".data") __u64 lost_otherwise;
SEC(".data") __u32 generations[GENERATIONS];	/* processes that share one only get more keys */

/* Each is an enum stacks_mark. This has .bss to itself, since Linux 5.10 allows no larger section. */
__u8 followed[STACKS_PID_LIMIT];

static void count_stack(struct stack_record *record, __u64 blocked_nanoseconds)
{
	struct stack_header *key = &record->key;
	struct stack_count *count;
	int err = 0;	/* not long: Linux 6.1 does not extend its sign */

	key->period = period;
	count = bpf_map_lookup_elem(&counts, key);
	if (!count) {
		struct stack_count first = { .first_time = record->time };

		/* If another CPU gets there first, its entry serves as well. */
		err = bpf_map_update_elem(&counts, key, &first, BPF_NOEXIST);
		count = bpf_map_lookup_elem(&counts, key);
	}
	if (count) {
		__sync_fetch_and_add(&count->samples, 1);
		/* Clang would add 0 by an atomic OR, which Linux 5.10 lacks. */
		if (blocked_nanoseconds)
			__sync_fetch_and_add(&count->blocked_nanoseconds, blocked_nanoseconds);
	} else if (err == -E2BIG) {
		__sync_fetch_and_add(&lost_to_full_map, 1);
	} else {
		__sync_fetch_and_add(&lost_otherwise, 1);
	}
}

SEC("raw_tp/sframe_walk_done")
int BPF_PROG(on_walk, __u32 end, __u32 first_gap, __u32 last_gap, __u32 blame, __u32 file)
{
	__u32 zero = 0;
	struct stack_walk *walk = bpf_map_lookup_elem(&last_walk, &zero);

	if (walk)
		*walk = (struct stack_walk){ file, first_gap, last_gap, end, blame };
	return 0;
}

static int is_sampled(__u32 pid)
{
	/* Process 0 is an idle CPU. */
	if (!pid)
		return 0;
	if (settings.target == STACKS_OF_CGROUP)
		return bpf_current_task_under_cgroup(&cgroup, 0) == 1;
	return settings.target == STACKS_OF_ALL ||
	       followed[pid % STACKS_PID_LIMIT] == STACKS_SAMPLED;
}

/* This fails for the user stack of a kernel thread, which has none. */
static __always_inline __u16 get_stack(void *ctx, __u64 *addresses, __u32 room, __u64 flags)
{
	long bytes = room ? bpf_get_stack(ctx, addresses, room * sizeof(__u64), flags) : 0;

	return bytes > 0 ? bytes / sizeof(__u64) : 0;
}

/* NULL if the current task is not being profiled. */
static __always_inline struct stack_record *record_stack(void *ctx, int in_kernel)
{
	__u32 pid = bpf_get_current_pid_tgid() >> 32;
	struct stack_record *record;
	struct stack_header *key;
	struct stack_walk *walk;
	__u64 *addresses;
	__u32 zero = 0;

	if (!is_sampled(pid))
		return NULL;
	record = bpf_map_lookup_elem(&scratch, &zero);
	walk = bpf_map_lookup_elem(&last_walk, &zero);
	if (!record || !walk)
		return NULL;

	key = &record->key;
	addresses = (__u64 *)(record + 1);
	*walk = (struct stack_walk){ .end = STACKS_NOT_WALKED };
	key->depth = get_stack(ctx, addresses, settings.max_depth, BPF_F_USER_STACK);
	key->walk = *walk;
	key->kernel_depth = get_stack(ctx, addresses + settings.max_depth,
				      settings.max_kernel_depth, 0);
	key->pid = pid;
	key->generation = generations[pid % GENERATIONS];
	key->in_kernel = in_kernel;
	__builtin_memset(key->thread_name, 0, sizeof(key->thread_name));
	bpf_get_current_comm(key->thread_name, sizeof(key->thread_name));
	record->time = bpf_ktime_get_ns();
	return record;
}

SEC("perf_event")
int on_sample(struct bpf_perf_event_data *ctx)
{
	struct stack_record *record = record_stack(ctx, (long)PT_REGS_IP(&ctx->regs) < 0);

	if (record)
		count_stack(record, 0);
	return 0;
}

/* A task that could run on is not blocked, and one that exits will never be woken. */
static __always_inline int is_blocking(struct task_struct *task)
{
	if (task->flags & (PF_EXITING | PF_KTHREAD))
		return 0;
	if (bpf_core_field_exists(task->__state))
		return task->__state != 0;
	return ((struct task_struct___before_5_14 *)task)->state != 0;
}

/* The task that leaves is still the current one, so its user stack can be read. */
SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, _Bool preempted, struct task_struct *prev, struct task_struct *next)
{
	struct stack_record *record = !preempted && is_blocking(prev) ? record_stack(ctx, 1) : NULL;
	__u32 thread = prev->pid;
	__u64 since;

	if (record && bpf_map_update_elem(&waits, &thread, record, BPF_ANY))
		__sync_fetch_and_add(&lost_otherwise, 1);

	thread = next->pid;
	record = bpf_map_lookup_elem(&waits, &thread);
	if (!record)
		return 0;
	/* The loader has counted the part of the wait that lay in earlier periods. */
	since = period_start;
	if (since < record->time)
		since = record->time;
	count_stack(record, bpf_ktime_get_ns() - since);
	bpf_map_delete_elem(&waits, &thread);
	return 0;
}

/* After exec or dlopen(), the same addresses can be other code, and so need another key. */
SEC("raw_tp/sframe_code_mapped")
int BPF_PROG(on_mmap)
{
	__u32 pid = bpf_get_current_pid_tgid() >> 32;

	__sync_fetch_and_add(&generations[pid % GENERATIONS], 1);
	return 0;
}

/* This also clears the mark that an earlier process with the same id left. */
SEC("tp_btf/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct *parent, struct task_struct *child)
{
	__u32 from = parent->tgid, to = child->tgid;

	if (from != to)
		followed[to % STACKS_PID_LIMIT] = parent->pid == launcher ?
			STACKS_BEFORE_EXEC : followed[from % STACKS_PID_LIMIT];
	return 0;
}

SEC("raw_tp/sched_process_exec")
int BPF_PROG(on_exec)
{
	__u32 pid = bpf_get_current_pid_tgid() >> 32;

	if (followed[pid % STACKS_PID_LIMIT])
		followed[pid % STACKS_PID_LIMIT] = STACKS_SAMPLED;
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
