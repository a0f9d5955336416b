// SPDX-License-Identifier: GPL-2.0-or-later
#include "walk.h"

#include "host.h"

/* Signal stacks, coroutines and Go's system stack each lead to a lower address. */
#define MAX_DESCENTS	8
/* How far above a frame record the SP that a return probe has noted may lie. */
#define MAX_PROBED_FRAME U16_MAX
/* What a step returns when the walk goes on. */
#define STEPPED		SFRAME_NR_ENDS
/* The same, at a frame whose rule is not in the cache. */
#define MISSED		(STEPPED + 1)

/* The frame pointer leads to a record of the caller's FP and then the RA. */
#define RECORD_RA	8
#define RECORD_BYTES	16

#define MIN_PAGE_BYTES	4096

/*
 * Between two samples, the outer frames and their rules both leave the CPU's caches. Each read
 * depends on the last, so the stack is fetched this far ahead while the walk waits for a rule.
 */
#define PREFETCH_BYTES	128

static const struct sframe_rule function_entry_rule = SFRAME_ARCH_ENTRY_RULE;

static bool read_word(struct sframe_walk *walk, u64 address, u64 *word)
{
	bool ok;

	if (!sframe_host_begin(walk->host, address))
		return false;
	ok = sframe_host_read(walk->host, address, word);
	sframe_host_end(walk->host);
	return ok;
}

static __always_inline bool knows_sp(const struct sframe_walk *walk)
{
	return SFRAME_ARCH_RECORD_ENDS_FRAME || !walk->sp_is_bound;
}

/* The value that a register had in the last frame that was interrupted. */
static bool interrupted_register(struct sframe_walk *walk, unsigned int reg, u64 *value)
{
	if (reg >= SFRAME_ARCH_GENERAL_REGS)
		return false;
	if (walk->sigframe)
		return read_word(walk, walk->sigframe + sframe_arch_sigframe_offset(reg), value);
	*value = sframe_host_register(walk->host, reg);
	return true;
}

/* Its last known value, which holds unless a frame since has lost the register. */
static bool saved_register(struct sframe_walk *walk, unsigned int reg, u64 *value)
{
	u64 address = walk->saved_at[sframe_saves_index(SFRAME_ARCH_SAVED_REGS, reg)];

	if (address)
		return read_word(walk, address, value);
	return reg != SFRAME_ARCH_RA && interrupted_register(walk, reg, value);
}

static noinline bool other_register(struct sframe_walk *walk, unsigned int reg, u64 *value)
{
	if (reg >= SFRAME_ARCH_GENERAL_REGS)
		return false;
	/* All are known in an interrupted frame, and while SP is the same. But a call sets LR. */
	if (walk->sp == walk->exact_sp && (reg != SFRAME_ARCH_RA || walk->interrupted))
		return interrupted_register(walk, reg, value);
	if (SFRAME_ARCH_SAVED_REGS >> reg & 1)
		return walk->tracks_saves &&
		       !(walk->lost_saves >> sframe_saves_index(SFRAME_ARCH_SAVED_REGS, reg) & 1) &&
		       saved_register(walk, reg, value);
	/*
	 * Assembly can rely on a scratch register that its subroutine keeps. If that has
	 * pushed nothing, it has not borrowed the register either.
	 */
	return walk->sp == walk->exact_sp + SFRAME_ARCH_CALL_BYTES && reg != SFRAME_ARCH_RA &&
	       interrupted_register(walk, reg, value);
}

static __always_inline bool get_register(struct sframe_walk *walk, unsigned int reg, u64 *value)
{
	if (reg == SFRAME_ARCH_SP)
		*value = walk->sp;
	else if (reg == SFRAME_ARCH_FP)
		*value = walk->fp;
	else
		return other_register(walk, reg, value);
	return true;
}

/* @bias is added to the base, before any read. */
static enum sframe_end evaluate(struct sframe_walk *walk, const struct sframe_place *place,
				u64 cfa, u64 bias, u64 *value)
{
	u64 base = cfa;

	if (place->base != SFRAME_BASE_CFA && !get_register(walk, place->base, &base))
		return SFRAME_END_REGISTER;
	*value = base + bias + place->offset;
	if (place->how == SFRAME_DEREF && !read_word(walk, *value, value))
		return SFRAME_END_FAULT;
	return STEPPED;
}

/* Where a rule has led so far. */
struct found {
	u64 cfa;
	u64 base;	/* what places count from: the CFA, or a suspended task's context */
};

static enum sframe_end follow_hops(struct sframe_walk *walk, const struct sframe_rule *rule,
				   u64 value, struct found *found)
{
	const struct sframe_switch *stack_switch = &rule->stack_switch;
	bool is_context = stack_switch->last_step == SFRAME_LAST_CONTEXT;
	u64 address = 0, distance = 0;
	unsigned int i;

	value += rule->cfa.offset;
	if (rule->cfa.how == SFRAME_DEREF && !read_word(walk, value, &value))
		return SFRAME_END_FAULT;
	for (i = 0; i < stack_switch->num_hops; i++) {
		/* A null pointer before the last is no part of a runtime's records. */
		if (is_context && !value && i == stack_switch->num_hops - 1U)
			return SFRAME_END_OUTERMOST;
		address = value + stack_switch->hops[i];
		if (!read_word(walk, address, &value))
			return SFRAME_END_FAULT;
	}
	if (stack_switch->last_step && !is_context &&
	    !read_word(walk, walk->sp + stack_switch->operand, &distance))
		return SFRAME_END_FAULT;
	value += stack_switch->last_step == SFRAME_LAST_SIZE ? distance : -distance;
	found->cfa = value + rule->cfa_addend;
	found->base = is_context ? address + stack_switch->operand : found->cfa;
	return STEPPED;
}

/*
 * A runtime keeps its reserved register through all its own frames, but C code that it has
 * called can borrow that. If the sampled value leads nowhere, the walk has to track saves.
 */
static noinline enum sframe_end find_switched_cfa(struct sframe_walk *walk,
						  const struct sframe_rule *rule, struct found *found)
{
	unsigned int reg = rule->cfa.base;
	bool is_saved = reg < SFRAME_ARCH_GENERAL_REGS && (SFRAME_ARCH_SAVED_REGS >> reg & 1);
	enum sframe_end end;
	u64 value;

	if (reg == SFRAME_ARCH_SP || reg == SFRAME_ARCH_FP)
		get_register(walk, reg, &value);
	else if (!(is_saved && walk->tracks_saves && saved_register(walk, reg, &value)) &&
		 !interrupted_register(walk, reg, &value))
		return SFRAME_END_REGISTER;
	end = follow_hops(walk, rule, value, found);
	return end == SFRAME_END_FAULT && is_saved && !walk->tracks_saves ? SFRAME_END_REGISTER : end;
}

static enum sframe_end find_cfa(struct sframe_walk *walk, const struct sframe_rule *rule,
				struct found *found)
{
	enum sframe_end end;
	u64 index = 0;

	if (unlikely(sframe_rule_switches_stack(rule)))
		return find_switched_cfa(walk, rule, found);
	if ((rule->flags & SFRAME_RULE_INDEXED) && !get_register(walk, rule->index_reg, &index))
		return SFRAME_END_REGISTER;
	end = evaluate(walk, &rule->cfa, 0, index << rule->index_shift, &found->cfa);
	found->cfa += rule->cfa_addend;
	found->base = found->cfa;
	return end;
}

static enum sframe_end find_ra(struct sframe_walk *walk, const struct sframe_place *place, u64 cfa,
			       u64 *ra)
{
	if (place->how != SFRAME_SAME)
		return evaluate(walk, place, cfa, 0, ra);
	return other_register(walk, SFRAME_ARCH_RA, ra) ? STEPPED : SFRAME_END_REGISTER;
}

/* A frame pointer that cannot be found matters only if a later rule uses it. */
static u64 find_fp(struct sframe_walk *walk, const struct sframe_place *place, u64 cfa)
{
	enum sframe_end end;
	u64 fp;

	if (place->how == SFRAME_SAME)
		return walk->fp;
	/*
	 * A function that realigns its stack has the rule FP = [FP]. GCC leaves it
	 * in force after restoring the register, which then points outside the frame.
	 */
	if (place->base == SFRAME_ARCH_FP && (walk->fp < walk->sp || walk->fp >= cfa))
		return walk->fp;
	end = evaluate(walk, place, cfa, 0, &fp);
	if (end == SFRAME_END_FAULT)
		return walk->fp;
	return end == STEPPED ? fp : 0;
}

static void reset_saves(struct sframe_walk *walk)
{
	memset(walk->saved_at, 0, sizeof(walk->saved_at));
	walk->lost_saves = 0;
}

static noinline void track_saves(struct sframe_walk *walk, const struct sframe_rule *rule, u64 base)
{
	bool is_in_prologue = walk->interrupted && (rule->saves.top & SFRAME_SAVES_AT_CALLS);
	unsigned int i, slot;
	u64 address;

	if (!(rule->flags & SFRAME_RULE_CHECKED)) {
		walk->lost_saves = U16_MAX;
		return;
	}
	for (i = 0; i < SFRAME_ARCH_NR_SAVED_REGS; i++) {
		slot = sframe_saves_slot(&rule->saves, i);
		address = base - sframe_saves_depth(&rule->saves, slot);
		if (slot != SFRAME_SLOT_LOST && (!slot || (address < walk->sp && base >= walk->sp)))
			continue;
		if (slot == SFRAME_SLOT_LOST || is_in_prologue) {
			walk->lost_saves |= 1U << i;
		} else {
			walk->lost_saves &= ~(1U << i);
			walk->saved_at[i] = address;
		}
	}
}

/* A cycle has to go down somewhere, and lands in the same place each time round. */
static bool may_move_to(struct sframe_walk *walk, u64 sp, bool had_ra_in_register)
{
	if (likely(sp > walk->sp))
		return true;
	/* Where a call pushes nothing, a leaf need have no frame. */
	if (!SFRAME_ARCH_CALL_BYTES && sp == walk->sp && had_ra_in_register)
		return true;
	if ((walk->descents && sp == walk->last_descent) || ++walk->descents > MAX_DESCENTS)
		return false;
	walk->last_descent = sp;
	return true;
}

static __always_inline enum sframe_end enter_frame(struct sframe_walk *walk, u64 pc, u64 sp, u64 fp,
						   bool had_ra_in_register)
{
	if (!pc)
		return SFRAME_END_NULL_RETURN;
	if (!may_move_to(walk, sp, had_ra_in_register))
		return SFRAME_END_NO_PROGRESS;
	walk->pc = pc;
	walk->sp = sp;
	walk->fp = fp;
	*walk->next++ = pc;
	return STEPPED;
}

/*
 * Two kinds of step leave an address out. The target of a jump is no caller, and the
 * function that has suspended a task is never returned to. Each counts as a descent,
 * since it uses up none of the room that otherwise bounds a walk.
 */
static noinline enum sframe_end leave_out_address(struct sframe_walk *walk, bool jumps)
{
	/* The task's registers are in its context, even if SP has not left its stack yet. */
	if (!jumps)
		walk->exact_sp = 0;
	if (!jumps && walk->next == walk->first + 2)
		return STEPPED;
	walk->next--;
	if (!jumps)
		walk->next[-1] = walk->pc;
	if (!walk->descents)
		walk->last_descent = 0;
	return ++walk->descents > MAX_DESCENTS ? SFRAME_END_NO_PROGRESS : STEPPED;
}

/*
 * Fibers start with a return address of zero. A wrong rule finds zeros too, and so does
 * a right one that is given a wrong register, so only the plainest kind is believed.
 */
static bool starts_fiber(const struct sframe_walk *walk, const struct sframe_rule *rule, u64 cfa)
{
	return (rule->flags & SFRAME_RULE_CHECKED) && !sframe_rule_switches_stack(rule) &&
	       (rule->cfa.base == SFRAME_ARCH_SP || rule->cfa.base == SFRAME_ARCH_FP) &&
	       rule->ra.how == SFRAME_DEREF && cfa > walk->sp;
}

static noinline enum sframe_end step_by_rule(struct sframe_walk *walk, const struct sframe_rule *rule)
{
	u64 pc, fp, sp = walk->sp;
	struct found found = {};
	enum sframe_end end;

	end = find_cfa(walk, rule, &found);
	if (end == STEPPED)
		end = find_ra(walk, &rule->ra, found.base, &pc);
	if (end != STEPPED)
		return end;
	pc = sframe_host_strip(walk->host, pc);
	fp = find_fp(walk, &rule->fp, found.base);
	if (!pc && (starts_fiber(walk, rule, found.cfa) || (SFRAME_ARCH_ZEROS_ARE_A_ROOT && !fp)))
		return SFRAME_END_OUTERMOST;
	if (unlikely(walk->tracks_saves))
		track_saves(walk, rule, found.base);
	end = enter_frame(walk, pc, found.cfa, fp, rule->ra.how == SFRAME_SAME);
	walk->interrupted = rule->flags & SFRAME_RULE_SIGNAL;
	walk->sp_is_bound = false;

	/* Only the kernel's own signal frame has the other registers at known places. */
	if (unlikely(rule->flags & SFRAME_RULE_SIGNAL) && rule->ra.base == SFRAME_ARCH_SP &&
	    rule->ra.offset == sframe_arch_sigframe_offset(SFRAME_ARCH_PC)) {
		walk->sigframe = sp;
		walk->exact_sp = found.cfa;
		reset_saves(walk);
	}
	if (end == STEPPED && ((rule->flags & SFRAME_RULE_JUMPS) ||
			       rule->stack_switch.last_step == SFRAME_LAST_CONTEXT))
		return leave_out_address(walk, rule->flags & SFRAME_RULE_JUMPS);
	return end;
}

static __always_inline bool bring_into_view(struct sframe_walk *walk, u64 address)
{
	return sframe_view_has(&walk->view, address) || sframe_host_view(walk->host, address, &walk->view);
}

static __always_inline const struct sframe_rule *find_rule(struct sframe_walk *walk, u64 address)
{
	return bring_into_view(walk, address) ? sframe_view_rule(&walk->view, address) : NULL;
}

static __always_inline enum sframe_end step_by_frame_pointer(struct sframe_walk *walk)
{
	struct sframe_host *host = walk->host;
	enum sframe_end end;
	bool has_record;
	u64 pc, fp;

	/* Zero and small integers are common here, and a fault is costly. */
	if (walk->fp <= U16_MAX || !sframe_host_begin(host, walk->fp))
		return SFRAME_END_NO_RULE;
	has_record = sframe_host_read(host, walk->fp, &fp) &&
		     sframe_host_read(host, walk->fp + RECORD_RA, &pc);
	sframe_host_end(host);
	if (!has_record)
		return SFRAME_END_NO_RULE;
	pc = sframe_host_strip(host, pc);
	if (pc && sframe_host_memory(host, pc) == SFRAME_NOT_CODE)
		return SFRAME_END_NO_RULE;
	walk->interrupted = false;
	walk->sp_is_bound = !SFRAME_ARCH_RECORD_ENDS_FRAME;
	walk->lost_saves = U16_MAX;
	end = enter_frame(walk, pc, walk->fp + RECORD_BYTES, fp, false);
	if (end == STEPPED)
		walk->fp_frames++;
	return end;
}

/*
 * Whether a rule can serve after a step that gave only FP. If the frame has a record,
 * FP leads to it, and the rule says how far from SP that is.
 */
static noinline bool recover_sp(struct sframe_walk *walk, const struct sframe_rule *rule)
{
	const struct sframe_place *cfa = &rule->cfa, *ra = &rule->ra, *fp = &rule->fp;
	u64 sp = walk->fp - fp->offset - cfa->offset;

	if (cfa->how != SFRAME_VALUE || sframe_rule_switches_stack(rule) ||
	    ra->how != SFRAME_DEREF || ra->base != SFRAME_BASE_CFA)
		return false;
	if (cfa->base == SFRAME_ARCH_FP)
		return true;
	if (cfa->base != SFRAME_ARCH_SP || fp->how != SFRAME_DEREF || fp->base != SFRAME_BASE_CFA ||
	    (s64)ra->offset - fp->offset != RECORD_RA || (s64)(sp - walk->sp) < 0)
		return false;
	walk->sp = sp;
	return true;
}

/* A return address can lie just past its function, after a call that never returns. */
static __always_inline u64 rule_address(const struct sframe_walk *walk)
{
	return walk->pc - !walk->interrupted;
}

/* One more than the rule's address, which is what a return address is already. */
static __always_inline u64 cache_key(const struct sframe_walk *walk)
{
	return walk->pc + walk->interrupted + walk->cache_tag;
}

/* Only in the sampled frame does the link register hold an RA. */
static void step_from_cached_leaf(struct sframe_walk *walk)
{
	const union sframe_compact_rule *rule;
	u64 caller;

	if (!sframe_cache_find(walk->cache, cache_key(walk), &rule) ||
	    !sframe_compact_is_leaf(rule) || walk->next == walk->limit)
		return;
	caller = sframe_host_strip(walk->host, sframe_host_register(walk->host, SFRAME_ARCH_RA));
	if (!caller)
		return;
	walk->pc = caller;
	walk->sp = sframe_compact_cfa(rule, walk->sp, walk->fp);
	walk->interrupted = false;
	*walk->next++ = caller;
}

/* The frame that a loop has reached, in a form that stays in registers. */
struct cursor {
	u64 key;
	u64 sp;
	u64 fp;
	u64 tag;
	u64 *limit;
	ptrdiff_t slot;		/* from @limit, since counting up to zero takes one instruction */
};

static __always_inline struct cursor open_cursor(const struct sframe_walk *walk)
{
	return (struct cursor){ cache_key(walk), walk->sp, walk->fp, walk->cache_tag, walk->limit,
				walk->next - walk->limit };
}

/* It fails at anything unusual, faults included, and leaves that frame to the general step. */
static __always_inline bool climb(struct sframe_host *host, struct cursor *at,
				  const union sframe_compact_rule *rule)
{
	u64 cfa, caller;

	if (unlikely(!sframe_compact_climbs(rule, at->sp, at->fp, &cfa)))
		return false;
	sframe_host_prefetch(host, sframe_compact_ra_slot(rule, cfa), PREFETCH_BYTES);
	caller = sframe_host_read_or(host, sframe_compact_ra_slot(rule, cfa), 0);
	caller = sframe_host_strip(host, caller);
	if (unlikely(!caller))
		return false;
	if (sframe_compact_fp_offset(rule))
		at->fp = sframe_host_read_or(host, cfa + sframe_compact_fp_offset(rule), at->fp);
	at->limit[at->slot++] = caller;
	at->sp = cfa;
	at->key = caller + at->tag;
	return true;
}

static __always_inline void close_cursor(struct sframe_walk *walk, const struct cursor *at)
{
	if (at->limit + at->slot == walk->next)
		return;
	walk->pc = at->key - at->tag;
	walk->sp = at->sp;
	walk->fp = at->fp;
	walk->next = at->limit + at->slot;
	walk->interrupted = false;
	walk->sp_is_bound = false;
}

/* Nearly all frames take this loop. */
static __always_inline enum sframe_end step_through_cache(struct sframe_walk *walk)
{
	struct sframe_cache *cache = walk->cache;
	struct sframe_host *host = walk->host;
	struct cursor at = open_cursor(walk);
	const union sframe_compact_rule *rule;

	if (!cache)
		return STEPPED;
	if (!knows_sp(walk) && sframe_cache_find(cache, at.key, &rule) &&
	    !sframe_compact_recover_sp(rule, at.fp, &at.sp))
		return STEPPED;
	if (!sframe_host_begin(host, at.sp))
		return STEPPED;
	while (at.slot && likely(sframe_cache_find(cache, at.key, &rule)) && climb(host, &at, rule))
		;
	sframe_host_end(host);
	close_cursor(walk, &at);

	/* To look again is cheaper than to have the loop say why it stopped. */
	if (!sframe_cache_find(cache, cache_key(walk), &rule))
		return MISSED;
	if (sframe_compact_is_outermost(rule))
		return SFRAME_END_OUTERMOST;
	return walk->next == walk->limit ? SFRAME_END_DEPTH : STEPPED;
}

/*
 * The same for a frame that the cache lacks, and its callers for as long as they are in the view
 * and not in the cache. It adds their rules. It fails if it has stopped at one that is not compact.
 */
static noinline bool step_through_view(struct sframe_walk *walk)
{
	struct cursor at = open_cursor(walk);
	const union sframe_compact_rule *rule;
	bool is_fleeting = walk->interrupted;
	u64 address = rule_address(walk);
	u32 compact;

	if (!sframe_host_begin(walk->host, at.sp))
		return false;
	do {
		compact = sframe_view_compact_rule(&walk->view, address);
		if (unlikely(!compact))
			break;
		rule = sframe_cache_add(walk->cache, at.key, compact, walk->view.file_id, is_fleeting);
		is_fleeting = false;
		if (unlikely(!at.slot || !knows_sp(walk) || !climb(walk->host, &at, rule)))
			break;
		address = at.key - at.tag - 1;
	} while (sframe_view_has(&walk->view, address) && !sframe_cache_find(walk->cache, at.key, &rule));
	sframe_host_end(walk->host);
	close_cursor(walk, &at);
	return compact;
}

/* For a PC that has no rule of its own. */
static __always_inline const struct sframe_rule *find_trampoline_rule(struct sframe_walk *walk)
{
	u64 slack = knows_sp(walk) ? 0 : MAX_PROBED_FRAME;
	bool is_probed = sframe_host_real_return(walk->host, walk->sp, slack, &walk->pc);
	const struct sframe_rule *rule;

	if (is_probed)
		walk->next[-1] = walk->pc;
	/* No call precedes a sigreturn trampoline, and its system call is its last byte. */
	rule = find_rule(walk, walk->pc - (is_probed || walk->interrupted));
	return is_probed || (rule && (rule->flags & SFRAME_RULE_SIGNAL)) ? rule : NULL;
}

#ifdef SFRAME_ARCH_THUNK_STEPS

/* A thunk is a few instructions that the kernel maps for probes. It is known by its bytes. */
struct thunk_step {
	char code[3 * sizeof(u64)];
	u8 size;		/* at least one word */
	u8 position;
	struct sframe_rule rule;
	bool starts_page;
};

#define THUNK_STEP(bytes, offset, ...) \
	{ .code = bytes, .size = sizeof(bytes) - 1, .position = offset, .rule = __VA_ARGS__ }

static const struct thunk_step thunk_steps[] = SFRAME_ARCH_THUNK_STEPS(THUNK_STEP);

static bool code_has_word(struct sframe_walk *walk, const struct thunk_step *step,
			  unsigned int offset)
{
	u64 word;

	return read_word(walk, walk->pc - step->position + offset, &word) &&
	       !memcmp(&word, step->code + offset, sizeof(word));
}

static bool is_in_thunk(struct sframe_walk *walk, const struct thunk_step *step)
{
	unsigned int offset, last = step->size - sizeof(u64);

	if (step->starts_page && walk->pc % MIN_PAGE_BYTES != step->position)
		return false;
	for (offset = 0; offset < last; offset += sizeof(u64)) {
		if (!code_has_word(walk, step, offset))
			return false;
	}
	return code_has_word(walk, step, last);
}

static noinline const struct sframe_rule *find_thunk_rule(struct sframe_walk *walk)
{
	const struct thunk_step *step;

	for (step = thunk_steps; step < thunk_steps + ARRAY_SIZE(thunk_steps); step++) {
		if (is_in_thunk(walk, step))
			return &step->rule;
	}
	return NULL;
}

#else

static const struct sframe_rule *find_thunk_rule(const struct sframe_walk *walk)
{
	(void)walk;
	return NULL;
}

#endif

static bool ask_steppers(struct sframe_walk *walk, struct sframe_jit_request *request)
{
	unsigned int reg;

	request->frame = (struct sframe_jit_frame){ walk->pc, walk->sp, walk->fp };
	request->is_interrupted = walk->interrupted;
	request->knows_saved_registers = walk->tracks_saves;
	if (walk->interrupted || walk->tracks_saves) {
		for (reg = 0; reg < SFRAME_ARCH_GENERAL_REGS; reg++) {
			u64 value;

			request->registers[reg] = get_register(walk, reg, &value) ? value : 0;
		}
	}
	return sframe_host_ask(walk->host, request);
}

/* A stepper goes by the process's memory, so each caller is checked as a rule's would be. */
static noinline enum sframe_end step_by_stepper(struct sframe_walk *walk,
						struct sframe_jit_request *request)
{
	enum sframe_end end;
	unsigned int i;

	if (!knows_sp(walk) || !ask_steppers(walk, request))
		return SFRAME_END_NO_RULE;
	if (request->needs_registers)
		return walk->tracks_saves ? SFRAME_END_NO_RULE : SFRAME_END_REGISTER;
	for (i = 0; i < request->num_callers && i < SFRAME_JIT_MAX_CALLERS; i++) {
		const struct sframe_jit_frame *caller = &request->callers[i];

		if (walk->next == walk->limit)
			return SFRAME_END_DEPTH;
		end = enter_frame(walk, sframe_host_strip(walk->host, caller->pc), caller->sp,
				  caller->fp, walk->interrupted);
		if (end != STEPPED)
			return end;
		walk->interrupted = false;
		walk->lost_saves = U16_MAX;
		/* If the walk goes on from the last, it looks at that itself. */
		if ((i + 1 < request->num_callers || request->reaches_root) &&
		    sframe_host_memory(walk->host, walk->pc) == SFRAME_NOT_CODE) {
			walk->next--;
			return SFRAME_END_NOT_CODE;
		}
	}
	return request->reaches_root ? SFRAME_END_OUTERMOST : STEPPED;
}

/* Both threads return from clone to one address. The new one gets 0, and an empty stack. */
static noinline bool is_new_thread(struct sframe_walk *walk)
{
	u64 result;

	return !other_register(walk, SFRAME_ARCH_SYSCALL_RESULT, &result) || !result;
}

/* The general step. @rule is what the tables have for this frame, or NULL. */
static noinline enum sframe_end step(struct sframe_walk *walk, const struct sframe_rule *rule)
{
	bool innermost = walk->next == walk->first + 1;
	struct sframe_jit_request *request;
	enum sframe_memory memory;
	enum sframe_end end;

	rule = rule ?: find_trampoline_rule(walk);
	/* An address that has a rule is code, so only the others need this costly look. */
	if (!rule) {
		memory = sframe_host_memory(walk->host, walk->pc);
		if (memory == SFRAME_NOT_CODE && !innermost) {
			walk->next--;
			/* A frame pointer's result was code then, but another thread can unmap. */
			if (walk->fp_frames && walk->last_gap == walk->next - 1)
				walk->fp_frames--;
			return SFRAME_END_NOT_CODE;
		}
		request = memory == SFRAME_NOT_CODE ? NULL : sframe_host_request(walk->host, walk->cache);
		end = request ? step_by_stepper(walk, request) : SFRAME_END_NO_RULE;
		if (end != SFRAME_END_NO_RULE)
			return end;
		if (memory == SFRAME_JIT_CODE && walk->interrupted)
			rule = find_thunk_rule(walk);
	}
	if (rule && (rule->kind == SFRAME_RULE_OUTERMOST ||
		     (unlikely(rule->flags & SFRAME_RULE_AFTER_CLONE) && is_new_thread(walk))))
		return SFRAME_END_OUTERMOST;
	if (walk->next == walk->limit)
		return SFRAME_END_DEPTH;
	if (rule && !knows_sp(walk) && !recover_sp(walk, rule))
		rule = NULL;
	if (!rule) {
		walk->last_gap = walk->next - 1;
		walk->first_gap = walk->first_gap ?: walk->last_gap;
	}
	if (!rule && innermost && walk->at_function_entry)
		rule = &function_entry_rule;
	return rule ? step_by_rule(walk, rule) : step_by_frame_pointer(walk);
}

static __always_inline enum sframe_end step_from_table(struct sframe_walk *walk, bool missed)
{
	if (!bring_into_view(walk, rule_address(walk)))
		return step(walk, NULL);
	if (missed && step_through_view(walk))
		return STEPPED;
	return step(walk, sframe_view_rule(&walk->view, rule_address(walk)));
}

static __always_inline void start(struct sframe_walk *walk)
{
	struct sframe_host *host = walk->host;
	u64 pc = sframe_host_register(host, SFRAME_ARCH_PC);
	u64 *first = walk->first;

	*first = pc;
	walk->next = first + 1;
	walk->pc = pc;
	walk->sp = sframe_host_register(host, SFRAME_ARCH_SP);
	walk->fp = sframe_host_register(host, SFRAME_ARCH_FP);
	walk->interrupted = true;
	walk->sp_is_bound = false;
	walk->tracks_saves = false;
	walk->exact_sp = walk->sp;
	walk->fp_frames = 0;
	walk->first_gap = NULL;
	walk->sigframe = 0;
	walk->descents = 0;
}

/*
 * The cache has no room to say where registers are saved. So when a rule needs one, the
 * walk starts again, and goes by the tables until it has stored an address at @until.
 */
static noinline enum sframe_end walk_again(struct sframe_walk *walk, const u64 *until)
{
	enum sframe_end end;

	start(walk);
	walk->tracks_saves = true;
	reset_saves(walk);
	do {
		end = step_from_table(walk, false);
	} while (end == STEPPED && walk->next <= until);
	walk->tracks_saves = false;
	return end;
}

enum sframe_end sframe_walk(struct sframe_walk *walk)
{
	bool has_walked_again = false;
	enum sframe_end end;

	start(walk);
	walk->view.start = 0;
	walk->view.size = 0;
	if (!SFRAME_ARCH_CALL_BYTES && walk->cache)
		step_from_cached_leaf(walk);

	end = step_through_cache(walk);
	while (unlikely(end >= STEPPED)) {
		end = step_from_table(walk, end == MISSED);
		/* The second time it goes on to the end, so no frame is walked over three times. */
		if (unlikely(end == SFRAME_END_REGISTER)) {
			end = walk_again(walk, has_walked_again ? walk->limit : walk->next);
			has_walked_again = true;
		}
		if (end == STEPPED)
			end = step_through_cache(walk);
	}
	return end;
}
