// SPDX-License-Identifier: GPL-2.0-or-later
#include "x86_run.h"

#define MAX_INSTRUCTIONS 320

#define INT3 0xcc

#define DWARF_RDX 1
#define DWARF_RCX 2
#define DWARF_RSI 4
#define DWARF_RDI 5

/* The operations of opcodes 0x81 and 0x83, and those of 0xff */
enum { OP_ADD = 0, OP_AND = 4, OP_SUB = 5, OP_CMP = 7 };
enum { OP_CALL = 2, OP_JUMP = 4, OP_PUSH = 6 };

static __always_inline __u64 *reg(struct x86_run *run, __u32 number)
{
	return &run->registers[number % X86_REGISTERS];
}

static __always_inline __u64 plus(__u64 value, __s64 amount)
{
	return value ? value + amount : 0;
}

static __always_inline void store(struct x86_run *run, __u64 address, __u64 value)
{
	run->slots[address / WORD % X86_SLOTS].address = address;
	run->slots[address / WORD % X86_SLOTS].value = value;
}

__u64 x86_load(__u64 address)
{
	const struct x86_run *run = x86_state(0);

	if (!run)
		return 0;
	if (!address)
		return run->registers[RSP] ? 0 : run->last_pushed;
	if (run->slots[address / WORD % X86_SLOTS].address == address)
		return run->slots[address / WORD % X86_SLOTS].value;
	return address >= run->first_sp ? read_word(address) : 0;
}

static __always_inline int push(struct x86_run *run, __u64 value)
{
	run->registers[RSP] = plus(run->registers[RSP], -WORD);
	store(run, run->registers[RSP], value);
	run->last_pushed = run->registers[RSP] ? 0 : value;
	return X86_USES_STACK;
}

static __always_inline __u64 pop(struct x86_run *run)
{
	__u64 value = x86_load(run->registers[RSP]);

	run->registers[RSP] = plus(run->registers[RSP], WORD);
	run->last_pushed = 0;
	return value;
}

static __always_inline int jump(struct x86_run *run, __u64 target)
{
	run->pc = target;
	return target >= run->low && target < run->high ? X86_PLAIN : X86_LEAVES;
}

/* Goes back to the last branch that was passed, and takes it. */
static __always_inline int go_back(struct x86_run *run, int otherwise)
{
	struct x86_fork *fork = &run->forks[--run->next_fork % X86_FORKS];

	if (!fork->pc)
		return otherwise;
	run->pc = fork->pc;
	run->registers[RSP] = fork->sp;
	fork->pc = 0;
	return X86_PLAIN;
}

/* A branch that comes again shows a loop. Two can share a bit, which only costs a path. */
static __always_inline int branch(struct x86_run *run, __u64 target)
{
	__u64 *seen = &run->branches_seen[run->pc / 128 % X86_BRANCH_WORDS];
	__u64 bit = 1ULL << run->pc / 2 % 64;

	if (*seen & bit)
		return go_back(run, X86_PLAIN);
	*seen |= bit;
	if (target >= run->low && target < run->high)
		run->forks[run->next_fork++ % X86_FORKS] = (struct x86_fork){ target, run->registers[RSP] };
	return X86_PLAIN;
}

static __always_inline int call(struct x86_run *run)
{
	int number;

	if (run->avoids_traps && (__u8)read_word(run->pc) == INT3)
		return go_back(run, X86_CALLS);
	for (number = RAX; number < R13 - 1; number++) {
		if (number < RBX || number > RBP)
			run->registers[number] = 0;
	}
	run->has_called = true;
	return X86_CALLS;
}

static __always_inline int move(struct x86_run *run, __u32 to, __u32 from)
{
	*reg(run, to) = run->instruction.is_wide ? *reg(run, from) : 0;
	if (to == RSP && from == RBP)
		return X86_LEAVES_FRAME;
	return to == RBP && from == RSP ? X86_SETS_FP : X86_PLAIN;
}

static __always_inline int calculate(struct x86_run *run)
{
	const struct x86_instruction *instruction = &run->instruction;
	__u64 *value = reg(run, instruction->rm);
	__u32 operation = instruction->reg & 7;

	if (operation == OP_CMP)
		return X86_PLAIN;
	if (instruction->is_wide && (operation == OP_ADD || operation == OP_SUB))
		*value = plus(*value, operation == OP_ADD ? instruction->immediate :
							    -instruction->immediate);
	else
		*value &= instruction->is_wide && operation == OP_AND ? instruction->immediate : 0;
	return X86_PLAIN;
}

/* For an instruction whose operand is in memory. Only the stack is followed. */
static __always_inline int access_memory(struct x86_run *run)
{
	const struct x86_instruction *instruction = &run->instruction;
	__u64 address = plus(*reg(run, instruction->rm), instruction->displacement);
	bool is_stack = instruction->rm == RSP || instruction->rm == RBP;
	__u64 *value = reg(run, instruction->reg);
	__u32 opcode = instruction->opcode;

	address = instruction->is_simple && instruction->is_wide ? address : 0;
	if (opcode == 0x8d) {
		*value = address;
	} else if (opcode == 0x8b && instruction->reg == R10 && (run->stops >> X86_CALLS & 1)) {
		/* The target of a call goes through this register. */
		*value = read_word(instruction->is_relative ? run->pc + instruction->displacement :
							      address);
	} else if (opcode == 0x8b) {
		/* Compiled code reloads much that does not matter, and a read is costly. */
		*value = is_stack && address && (!run->max_quiet || instruction->reg == RBP) ?
			 x86_load(address) : 0;
	} else if (opcode == 0x89 && !instruction->is_simple && instruction->rm == RSP) {
		/* It can be moving the return address. */
		run->registers[RSP] = run->max_quiet ? run->registers[RSP] : 0;
	} else if (opcode == 0x89 && is_stack) {
		store(run, address, *value);
	} else if (opcode == 0xc7 && is_stack && !instruction->immediate) {
		run->address = address;
		return X86_CLEARS;
	} else if ((opcode < 0x38 && (opcode & 2)) || opcode == 0x63 || opcode == 0x87) {
		*value = 0;
	}
	return instruction->rm == RSP ? X86_USES_STACK : X86_PLAIN;
}

/* For one with two registers, or with one and a constant. */
static __always_inline int use_registers(struct x86_run *run)
{
	const struct x86_instruction *instruction = &run->instruction;
	__u32 opcode = instruction->opcode;

	if (opcode == 0x89)
		return move(run, instruction->rm, instruction->reg);
	if (opcode == 0x8b)
		return move(run, instruction->reg, instruction->rm);
	if (opcode == 0x81 || opcode == 0x83)
		return calculate(run);
	if ((opcode & 0xfff8) == 0xb8 && instruction->is_wide)
		*reg(run, instruction->rm) = instruction->immediate;
	else if (opcode < 0x38 && (opcode & 7) < 4)
		*reg(run, opcode & 2 ? instruction->reg : instruction->rm) = 0;
	else if ((opcode & 0xf8) == 0xb8 || opcode == 0xc1 || opcode == 0xc7 || opcode == 0xd3)
		*reg(run, instruction->rm) = 0;
	else if (opcode == 0x63 || (opcode & 0xfff0) == 0x140)
		*reg(run, instruction->reg) = 0;
	return X86_PLAIN;
}

static __always_inline bool is_on_stack(const struct x86_run *run)
{
	return run->instruction.is_memory && run->instruction.is_simple &&
	       run->instruction.rm == RSP && run->registers[RSP];
}

int x86_execute(void)
{
	struct x86_run *run = x86_state(0);
	__u32 opcode, operation;
	__u64 target, value;

	if (!run)
		return X86_IS_LOST;
	opcode = run->instruction.opcode;
	operation = opcode == 0xff ? run->instruction.reg & 7 : 0;
	run->pc += run->instruction.length;
	target = run->pc + run->instruction.immediate;
	value = run->instruction.is_memory ? 0 : *reg(run, run->instruction.rm);

	if (operation == OP_PUSH && is_on_stack(run))
		value = x86_load(run->registers[RSP] + run->instruction.displacement);
	if (operation == OP_CALL && (run->stops >> X86_CALLS & 1) && run->instruction.is_memory &&
	    run->instruction.is_simple)
		value = read_word(plus(*reg(run, run->instruction.rm), run->instruction.displacement));
	if ((opcode & 0xfff8) == 0x50 || operation == OP_PUSH)
		return push(run, value);
	if (opcode == 0x68 || opcode == 0x6a || opcode == 0x9c)
		return push(run, 0);
	if (opcode == 0xc9) {
		run->registers[RSP] = run->registers[RBP];
		run->instruction.rm = RBP;
	}
	if ((opcode & 0xfff8) == 0x58 || opcode == 0xc9) {
		value = pop(run);
		*reg(run, run->instruction.rm) = value;
		run->has_popped_fp |= run->instruction.rm == RBP;
		return opcode == 0xc9 ? X86_LEAVES_FRAME : X86_USES_STACK;
	}
	if (opcode == 0x8f || opcode == 0x9d) {
		value = pop(run);
		if (is_on_stack(run))
			store(run, run->registers[RSP] + run->instruction.displacement, value);
		return X86_USES_STACK;
	}
	if ((opcode | 1) == 0xc3 || operation == OP_JUMP) {
		if (run->avoids_traps && !run->registers[RSP] && !run->last_pushed)
			return go_back(run, X86_IS_LOST);
		run->pc = operation == OP_JUMP ? value : pop(run);
		return operation == OP_JUMP ? X86_JUMPS : X86_RETURNS;
	}
	/* A call to the next instruction only pushes its address. */
	if (opcode == 0xe8 && target == run->pc)
		return push(run, 0);
	if (opcode == 0xe8 || operation == OP_CALL) {
		run->address = opcode == 0xe8 ? target : value;
		return call(run);
	}
	if (opcode == 0xe9 || opcode == 0xeb)
		return jump(run, target);
	if ((opcode & 0xfff0) == 0x70 || (opcode & 0xfff0) == 0x180)
		return branch(run, target);
	if (opcode == INT3 || opcode == 0xf4 || opcode == 0x10b)
		return run->avoids_traps ? go_back(run, X86_HALTS) : X86_HALTS;
	return run->instruction.is_memory ? access_memory(run) : use_registers(run);
}

int x86_next(void)
{
	struct x86_run *run = x86_state(0);
	__u64 old_sp;
	int event;

	if (!run)
		return X86_IS_LOST;
	if (run->pc == run->goal)
		return X86_ARRIVES;
	if (run->pc >= run->high)
		return X86_HALTS;
	old_sp = run->registers[RSP];
	event = x86_decode() ? x86_execute() : X86_IS_LOST;
	if (event >= X86_RETURNS || (run->stops >> event & 1))
		return event;
	if (run->registers[RSP] > run->highest_sp)
		run->highest_sp = run->registers[RSP];
	run->quiet = run->registers[RSP] != old_sp ? 0 : run->quiet + (event != X86_USES_STACK);
	return run->max_quiet && run->quiet >= run->max_quiet ? X86_IS_QUIET : X86_PLAIN;
}

int x86_run(void)
{
	const struct x86_run *run;
	int count, event;

	for (count = 0; count < MAX_INSTRUCTIONS; count++) {
		event = x86_next();
		if (event != X86_PLAIN)
			return event;
	}
	run = x86_state(0);
	return run && run->max_quiet && run->registers[RSP] == run->first_sp ? X86_IS_QUIET :
									       X86_IS_LOST;
}

int x86_start(__u64 low, __u64 high)
{
	const struct stepper_state *state = stepper_state(0);
	struct x86_run *run = x86_state(0);
	int i;

	if (!state || !run)
		return false;
	__builtin_memset(run, 0, __builtin_offsetof(struct x86_run, slots));
	for (i = 0; i < X86_SLOTS; i++)
		run->slots[i].address = 0;
	run->window_address = 0;
	if (state->is_interrupted) {
		__builtin_memcpy(run->registers, state->registers, sizeof(run->registers));
		run->registers[RCX] = state->registers[DWARF_RCX];
		run->registers[RDX] = state->registers[DWARF_RDX];
		run->registers[RSI] = state->registers[DWARF_RSI];
		run->registers[RDI] = state->registers[DWARF_RDI];
	}
	run->pc = state->frame.pc;
	run->registers[RSP] = state->frame.sp;
	run->registers[RBP] = state->frame.fp;
	run->first_sp = state->frame.sp;
	run->highest_sp = state->frame.sp;
	run->low = low;
	run->high = high;
	return true;
}
