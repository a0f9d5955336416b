// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Counts user stacks. Once the module is loaded, the ordinary bpf_get_stack()
 * returns whole stacks, and the module's tracepoint says how far to trust each.
 */
#include <linux/bpf.h>
#include <linux/bpf_perf_event.h>
#include <linux/errno.h>

#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "stacks.h"

#define GENERATIONS	4096

/* libbpf finds these few fields in the running kernel's BTF. */
struct task_struct {
	int pid;
	int tgid;
} __attribute__((preserve_access_index));

/*
 * The whole stack is the key, so two stacks cannot be taken for one as they can
 * in a stack-trace map. The loader sets the sizes of this map and the next.
 */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(value_size, sizeof(struct stack_count));
} counts SEC(".maps");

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

/* libbpf keeps the sampling events here. */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} events SEC(".maps");

/* The loader sets these, and the verifier then takes them as constants. */
struct {
	__u32 max_depth;
	__u32 follow_all;
} settings SEC(".rodata");

SEC(".data") __u32 launcher;	/* a thread whose children are followed, though it is not */
SEC(".data") __u64 lost_to_full_map;
SEC(".data") __u64 lost_otherwise;
SEC(".data") __u32 generations[GENERATIONS];	/* processes that share one only get more keys */

/* This has .bss to itself, since Linux 5.10 allows no larger section. */
__u8 followed[STACKS_PID_LIMIT];

static void count_stack(const struct stack_header *key)
{
	struct stack_count *count = bpf_map_lookup_elem(&counts, key);
	int err = 0;	/* not long: Linux 6.1 does not extend its sign */

	if (!count) {
		struct stack_count first = { .first_time = bpf_ktime_get_ns() };

		/* If another CPU gets there first, its entry serves as well. */
		err = bpf_map_update_elem(&counts, key, &first, BPF_NOEXIST);
		count = bpf_map_lookup_elem(&counts, key);
	}
	if (count)
		__sync_fetch_and_add(&count->samples, 1);
	else if (err == -E2BIG)
		__sync_fetch_and_add(&lost_to_full_map, 1);
	else
		__sync_fetch_and_add(&lost_otherwise, 1);
}

SEC("raw_tp/sframe_walk_done")
int BPF_PROG(on_walk, __u32 end, __u32 first_gap, __u32 last_gap)
{
	__u32 zero = 0;
	struct stack_walk *walk = bpf_map_lookup_elem(&last_walk, &zero);

	if (walk)
		*walk = (struct stack_walk){ end, first_gap, last_gap };
	return 0;
}

SEC("perf_event")
int on_sample(struct bpf_perf_event_data *ctx)
{
	__u32 pid = bpf_get_current_pid_tgid() >> 32;
	struct stack_header *key;
	struct stack_walk *walk;
	__u32 zero = 0;
	long bytes;

	/* Process 0 is an idle CPU. */
	if (!pid || !(settings.follow_all || followed[pid % STACKS_PID_LIMIT]))
		return 0;
	key = bpf_map_lookup_elem(&scratch, &zero);
	walk = bpf_map_lookup_elem(&last_walk, &zero);
	if (!key || !walk)
		return 0;

	*walk = (struct stack_walk){ .end = STACKS_NOT_WALKED };
	/* This fails for a kernel thread, which has no user stack. */
	bytes = bpf_get_stack(ctx, key + 1, settings.max_depth * sizeof(__u64), BPF_F_USER_STACK);
	key->depth = bytes > 0 ? bytes / sizeof(__u64) : 0;
	key->walk = *walk;
	key->pid = pid;
	key->generation = generations[pid % GENERATIONS];
	key->in_kernel = (long)PT_REGS_IP(&ctx->regs) < 0;
	__builtin_memset(key->thread_name, 0, sizeof(key->thread_name));
	bpf_get_current_comm(key->thread_name, sizeof(key->thread_name));
	count_stack(key);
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
		followed[to % STACKS_PID_LIMIT] = followed[from % STACKS_PID_LIMIT] ||
						  parent->pid == launcher;
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
