// SPDX-License-Identifier: GPL-2.0-or-later
#include "arm64_run.h"

#define MAX_INSTRUCTIONS 320

#define LOST_STACK(number) ((1ULL << 60) + ((__u64)(number) << 32))
/* Where an instruction does not mean SP by that number */
#define ZERO_REGISTER 31

#define FIELD(low, count)	(code >> (low) & ((1U << (count)) - 1))
#define SIGNED(low, count)	((__s64)((__u64)code << (64 - (low) - (count))) >> (64 - (count)))
#define RD			FIELD(0, 5)
#define RN			FIELD(5, 5)
#define RM			FIELD(16, 5)
#define IS_WIDE			FIELD(31, 1)
#define MATCHES(mask, bits)	((code & (mask)) == (bits))

static __always_inline int kind_of_access(__u32 base)
{
	return base == SP ? ARM64_USES_STACK : ARM64_PLAIN;
}

static __always_inline __u64 get_or_sp(const struct arm64_run *run, __u32 number)
{
	/* Without this, the compiler drops the bound that the verifier needs. */
	__asm__ volatile("" : "+r"(number));
	return run->registers[number % ARM64_REGISTERS];
}

static __always_inline __u64 get(const struct arm64_run *run, __u32 number)
{
	return number == ZERO_REGISTER ? 0 : get_or_sp(run, number);
}

static __always_inline int set_or_sp(struct arm64_run *run, __u32 number, __u64 value)
{
	if (number == SP && !value)
		value = LOST_STACK(++run->lost_stacks);
	__asm__ volatile("" : "+r"(number));
	run->registers[number % ARM64_REGISTERS] = value;
	return ARM64_PLAIN;
}

static __always_inline int set(struct arm64_run *run, __u32 number, __u64 value)
{
	return number == ZERO_REGISTER ? ARM64_PLAIN : set_or_sp(run, number, value);
}

static __always_inline __u64 plus(__u64 value, __s64 amount)
{
	return value ? value + amount : 0;
}

__u64 arm64_load(__u64 address)
{
	const struct arm64_run *run = arm64_state(0);

	if (!run || !address)
		return 0;
	if (run->slots[address / WORD % ARM64_SLOTS].address == address)
		return run->slots[address / WORD % ARM64_SLOTS].value;
	return address > run->forgotten ? read_word(address) : 0;
}

/* Loads or stores one register. An @address of 0 is no word of the stack. */
int arm64_transfer(__u32 number, __u64 address, int is_load)
{
	struct arm64_run *run = arm64_state(0);
	__u64 index = address / WORD % ARM64_SLOTS, displaced;

	if (!run)
		return ARM64_IS_LOST;
	if (is_load) {
		run->has_loaded_lr |= number == LR && address;
		/* Compiled code reloads much that does not matter, and a read is costly. */
		return set(run, number, !run->max_quiet || number >= FP ? arm64_load(address) : 0);
	}
	if (!address)
		return ARM64_PLAIN;
	displaced = run->slots[index].address;
	if (displaced != address && displaced > run->forgotten && displaced < LOST_STACK(0))
		run->forgotten = displaced;
	run->slots[index].address = address;
	run->slots[index].value = get(run, number);
	return ARM64_PLAIN;
}

/* As the instructions for one register and for a pair both number them */
enum { INDEX_AFTER = 1, INDEX_BEFORE = 3 };

/* Gives the address, if it is on the stack, and moves the base. */
static __always_inline __u64 index_base(struct arm64_run *run, __u32 code, __u32 mode, __s64 offset)
{
	__u64 base = get_or_sp(run, RN);

	if (mode == INDEX_AFTER || mode == INDEX_BEFORE)
		set_or_sp(run, RN, plus(base, offset));
	return RN == SP || RN == FP ? plus(base, mode == INDEX_AFTER ? 0 : offset) : 0;
}

int arm64_access_pair(__u32 code)
{
	struct arm64_run *run = arm64_state(0);
	__u32 size = FIELD(30, 2), is_vector = FIELD(26, 1), is_load = FIELD(22, 1);
	__u64 address;

	if (!run)
		return ARM64_IS_LOST;
	address = index_base(run, code, FIELD(23, 2), SIGNED(15, 7) * (4 << (is_vector ? size : size / 2)));
	if (!is_vector) {
		address = IS_WIDE ? address : 0;
		arm64_transfer(RD, address, is_load);
		arm64_transfer(FIELD(10, 5), plus(address, WORD), is_load);
		if (!is_load && RD == ZERO_REGISTER && FIELD(23, 2) != INDEX_BEFORE && address &&
		    address == run->registers[FP] - 2 * WORD)
			return ARM64_MARKS_FRAME;
	}
	return kind_of_access(RN);
}

int arm64_access_one(__u32 code)
{
	const __u32 word_size = 3, prefetch = 2;
	struct arm64_run *run = arm64_state(0);
	__u32 size = FIELD(30, 2), operation = FIELD(22, 2);
	bool is_atomic = MATCHES(0x01200c00, 0x00200000);
	__u64 address = 0;

	if (!run)
		return ARM64_IS_LOST;
	if (FIELD(24, 1))
		address = index_base(run, code, 0, FIELD(10, 12) << size);
	else if (!FIELD(21, 1))
		address = index_base(run, code, FIELD(10, 2), SIGNED(12, 9));
	if (!FIELD(26, 1) && (is_atomic || size != word_size || operation != prefetch)) {
		arm64_transfer(RD, size == word_size ? address : 0, operation || is_atomic);
		if (!operation && RN == FP && address && address == run->registers[FP] - 2 * WORD)
			return ARM64_MARKS_FRAME;
	}
	return kind_of_access(RN);
}

/* ld1, st1 and their kin, in the form that moves the base afterwards */
static __always_inline int access_vectors(struct arm64_run *run, __u32 code)
{
	/* For each opcode, a digit says how many registers it moves. */
	const __u64 counts = 0x20213030404;
	__u64 bytes = (counts >> 4 * FIELD(12, 4) & 0xf) * (WORD << FIELD(30, 1));
	__u32 index = RM;

	if (index != ZERO_REGISTER || FIELD(24, 1))
		bytes = get(run, index);
	return set_or_sp(run, RN, bytes ? plus(get_or_sp(run, RN), bytes) : 0);
}

static __always_inline int access_memory(struct arm64_run *run, __u32 code)
{
	if (MATCHES(0x3a000000, 0x28000000))
		return arm64_access_pair(code);
	if (MATCHES(0x3a000000, 0x38000000))
		return arm64_access_one(code);
	if (MATCHES(0xbe800000, 0x0c800000))
		return access_vectors(run, code);
	if (FIELD(26, 1))
		return ARM64_PLAIN;
	/* A trampoline loads its target from beside the code. */
	if (MATCHES(0xff000000, 0x58000000))
		return set(run, RD, read_word(run->pc + (SIGNED(5, 19) - 1) * ARM64_INSTRUCTION_BYTES));
	if (!MATCHES(0x3f000000, 0x08000000))
		return set(run, RD, 0);
	/* An exclusive store, or a comparison with a swap, has a result of its own. */
	set(run, RM, 0);
	return FIELD(22, 1) ? set(run, RD, 0) : ARM64_PLAIN;
}

static __always_inline int set_constant(struct arm64_run *run, __u32 code)
{
	enum { INVERTED = 0, KEEPS_REST = 3 };
	__u64 shift = 16 * FIELD(21, 2), bits = (__u64)FIELD(5, 16) << shift, old = get(run, RD);

	if (FIELD(29, 2) == KEEPS_REST)
		bits = old ? (old & ~(0xffffULL << shift)) | bits : 0;
	else if (FIELD(29, 2) == INVERTED)
		bits = ~bits;
	return set(run, RD, IS_WIDE ? bits : (__u32)bits);
}

static __always_inline int add(struct arm64_run *run, __u32 code, __u64 amount, bool is_known)
{
	bool subtracts = FIELD(30, 1), sets_flags = FIELD(29, 1);
	__u64 sum = IS_WIDE && is_known ? plus(get_or_sp(run, RN), subtracts ? -amount : amount) : 0;

	return sets_flags ? set(run, RD, sum) : set_or_sp(run, RD, sum);
}

/* Only masks that are one run of ones are followed. They align SP, and load many constants. */
static __always_inline __u64 apply_mask(const struct arm64_run *run, __u32 code)
{
	__u64 ones = (2ULL << FIELD(10, 6)) - 1, turn = FIELD(16, 6);
	__u64 mask = ones >> turn | ones << (64 - turn) % 64;

	if (MATCHES(0xffc00000, 0x92400000))
		return get(run, RN) & mask;
	return MATCHES(0xffc003e0, 0xb24003e0) ? mask : 0;
}

int arm64_calculate(__u32 code)
{
	const __u64 page_bytes = 4096;
	struct arm64_run *run = arm64_state(0);

	if (!run)
		return ARM64_IS_LOST;
	if (MATCHES(0x1f800000, 0x11000000))
		return add(run, code, FIELD(10, 12) << 12 * FIELD(22, 1), true);
	if (MATCHES(0x1fe00000, 0x0b200000))
		return add(run, code, get(run, RM) << FIELD(10, 3), FIELD(13, 2) == 3 && get(run, RM));
	if (MATCHES(0xffe0ffe0, 0xaa0003e0))
		return set(run, RD, get(run, RM));
	if (MATCHES(0x1f800000, 0x12800000))
		return set_constant(run, code);
	if (MATCHES(0x9f000000, 0x90000000))
		return set(run, RD, ((run->pc - ARM64_INSTRUCTION_BYTES) & -page_bytes) +
				    (SIGNED(5, 19) * 4 + FIELD(29, 2)) * page_bytes);
	/* Logic with a constant can set SP too, unless it sets the flags. */
	if (MATCHES(0x1f800000, 0x12000000) && FIELD(29, 2) != 3)
		return set_or_sp(run, RD, apply_mask(run, code));
	/* A conditional comparison has no result. */
	return MATCHES(0x1fe00000, 0x1a400000) ? ARM64_PLAIN : set(run, RD, 0);
}

/* Goes back to the last branch that was passed, and takes it. */
static __always_inline int go_back(struct arm64_run *run, int otherwise)
{
	struct arm64_fork *fork = &run->forks[--run->next_fork % ARM64_FORKS];

	if (!fork->pc)
		return otherwise;
	run->pc = fork->pc;
	run->registers[SP] = fork->sp;
	run->registers[FP] = fork->fp;
	run->registers[LR] = fork->lr;
	fork->pc = 0;
	return ARM64_PLAIN;
}

static __always_inline bool is_inside(const struct arm64_run *run, __u64 address)
{
	return address >= run->low && address < run->high;
}

/* A branch that comes again shows a loop. Two can share a bit, which only costs a path. */
int arm64_branch(__s64 instructions)
{
	struct arm64_run *run = arm64_state(0);
	__u64 *seen, bit, target;

	if (!run)
		return ARM64_IS_LOST;
	seen = &run->branches_seen[run->pc / 256 % ARM64_BRANCH_WORDS];
	bit = 1ULL << run->pc / ARM64_INSTRUCTION_BYTES % 64;
	if (*seen & bit)
		return go_back(run, ARM64_PLAIN);
	*seen |= bit;
	target = run->pc + (instructions - 1) * ARM64_INSTRUCTION_BYTES;
	if (is_inside(run, target))
		run->forks[run->next_fork++ % ARM64_FORKS] = (struct arm64_fork){
			target, run->registers[SP], run->registers[FP], run->registers[LR]
		};
	return ARM64_PLAIN;
}

int arm64_change_flow(__u32 code)
{
	struct arm64_run *run = arm64_state(0);

	if (!run)
		return ARM64_IS_LOST;
	if (MATCHES(0xfc000000, 0x94000000) || MATCHES(0xfffffc1f, 0xd63f0000)) {
		__builtin_memset(run->registers, 0, FIRST_SAVED * WORD);
		run->registers[LR] = 0;
		run->has_called = true;
		run->has_loaded_lr = false;
		return ARM64_PLAIN;
	}
	if (MATCHES(0xfc000000, 0x14000000)) {
		run->pc += (SIGNED(0, 26) - 1) * ARM64_INSTRUCTION_BYTES;
		return is_inside(run, run->pc) ? ARM64_PLAIN : ARM64_LEAVES;
	}
	if (MATCHES(0xff000000, 0x54000000) || MATCHES(0x7e000000, 0x34000000))
		return arm64_branch(SIGNED(5, 19));
	if (MATCHES(0x7e000000, 0x36000000))
		return arm64_branch(SIGNED(5, 14));
	if (MATCHES(0xffbffc1f, 0xd61f0000)) {
		run->jump_register = RN;
		run->pc = get(run, RN);
		if (FIELD(22, 1))
			return ARM64_RETURNS;
		return !run->pc || is_inside(run, run->pc) ? ARM64_JUMPS : ARM64_LEAVES;
	}
	/* Hints, barriers and system registers */
	if (MATCHES(0xffc00000, 0xd5000000))
		return FIELD(21, 1) ? set(run, RD, 0) : ARM64_PLAIN;
	return go_back(run, ARM64_HALTS);
}

static __always_inline int execute(struct arm64_run *run, __u32 code)
{
	run->pc += ARM64_INSTRUCTION_BYTES;
	if (MATCHES(0x0a000000, 0x08000000))
		return access_memory(run, code);
	if (MATCHES(0x1c000000, 0x10000000) || MATCHES(0x0e000000, 0x0a000000))
		return arm64_calculate(code);
	if (MATCHES(0x1c000000, 0x14000000))
		return arm64_change_flow(code);
	/* SVE's addvl and addpl */
	if (MATCHES(0xffa0f800, 0x04205000))
		return set_or_sp(run, RD, 0);
	/* The few instructions for vectors and floats whose result is in a general register */
	if (MATCHES(0xbfe0ec00, 0x0e002c00) ||
	    (MATCHES(0x5f20fc00, 0x1e200000) && FIELD(17, 2) != 1 && FIELD(16, 3) != 7))
		return set(run, RD, 0);
	return FIELD(26, 2) ? ARM64_PLAIN : go_back(run, ARM64_HALTS);
}

int arm64_next(void)
{
	struct arm64_run *run = arm64_state(0);
	__u64 old_sp, window;
	int event;

	if (!run)
		return ARM64_IS_LOST;
	if (run->goal && run->pc >= run->goal)
		return ARM64_ARRIVES;
	if (run->pc >= run->high)
		return ARM64_HALTS;
	window = run->pc - run->pc % sizeof(run->window);
	if (window != run->window_address && !read_user(run->window, sizeof(run->window), window))
		return ARM64_IS_LOST;
	run->window_address = window;
	old_sp = run->registers[SP];
	event = execute(run, run->window[run->pc / ARM64_INSTRUCTION_BYTES % ARM64_WINDOW]);
	if (event >= ARM64_RETURNS || (event == ARM64_MARKS_FRAME && run->stops_at_mark))
		return event;
	if (run->registers[SP] > run->highest_sp)
		run->highest_sp = run->registers[SP];
	run->quiet = run->registers[SP] != old_sp ? 0 : run->quiet + (event != ARM64_USES_STACK);
	return run->max_quiet && run->quiet >= run->max_quiet ? ARM64_IS_QUIET : ARM64_PLAIN;
}

int arm64_run(void)
{
	int count, event;

	for (count = 0; count < MAX_INSTRUCTIONS; count++) {
		event = arm64_next();
		if (event != ARM64_PLAIN)
			return event;
	}
	return ARM64_IS_LOST;
}

int arm64_start(__u64 low, __u64 high, int knows_saved_registers)
{
	const struct stepper_state *state = stepper_state(0);
	struct arm64_run *run = arm64_state(0);
	int i;

	if (!state || !run)
		return false;
	__builtin_memset(run, 0, __builtin_offsetof(struct arm64_run, slots));
	for (i = 0; i < ARM64_SLOTS; i++)
		run->slots[i].address = 0;
	if (state->is_interrupted)
		__builtin_memcpy(run->registers, state->registers, sizeof(state->registers));
	else if (knows_saved_registers)
		__builtin_memcpy(run->registers + FIRST_SAVED, state->registers + FIRST_SAVED,
				 (FP - FIRST_SAVED) * WORD);
	run->pc = state->frame.pc;
	run->registers[SP] = state->frame.sp;
	run->registers[FP] = state->frame.fp;
	run->highest_sp = state->frame.sp;
	run->forgotten = state->frame.sp - 1;
	run->low = low;
	run->high = high;
	return true;
}

__u64 arm64_callee_before(__u64 address)
{
	__u32 code;

	read_user(&code, sizeof(code), address - sizeof(code));
	if (MATCHES(0xfc000000, 0x94000000))
		return address + (SIGNED(0, 26) - 1) * ARM64_INSTRUCTION_BYTES;
	return MATCHES(0xfffffc1f, 0xd63f0000);
}
