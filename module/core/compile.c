// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * One pass over the functions and their rows. A function that turns out to be
 * bad is taken back out of the draft, and costs the table nothing else.
 */
#include "compile.h"
#include "draft.h"

#define ROWS_PER_YIELD 4096

/* On the heap, to keep the kernel's stack frames small. */
struct compiler {
	struct sframe_draft draft;
	const struct sframe_section *section;
	const struct sframe_code *code;
	struct sframe_function fn;
	struct sframe_row row;
	struct sframe_refusal refusal;
	u64 last_start;
	u64 last_end;
	u64 rows_read;
	u32 rows_accepted;
	u32 functions;
	u32 bad_functions;
	u32 work;
};

static void count_work(struct compiler *c)
{
	struct sframe_env *env = c->draft.env;

	if (++c->work % ROWS_PER_YIELD == 0 && env->yield)
		env->yield(env);
}

static bool fail(struct compiler *c, enum sframe_error error)
{
	return sframe_refuse(&c->refusal, error, c->fn.pos);
}

/* From @offset on, rule @number applies. A later change at the same offset wins. */
static void add_change(struct sframe_changes *changes, u32 offset, u16 number)
{
	u32 count = changes->count;

	if (count > 1 && changes->offsets[count - 1] == offset)
		count--;
	if (changes->rules[count - 1] != number) {
		changes->offsets[count] = offset;
		changes->rules[count++] = number;
	}
	changes->count = count;
}

/* Prologues and epilogues then share their rules, whatever their functions save further down. */
static void drop_slots_outside_frame(const struct sframe_abi *abi, struct sframe_rule *rule)
{
	struct sframe_saves *saves = &rule->saves;
	unsigned int i, slot, kept = 0;

	if (!(rule->flags & SFRAME_RULE_CHECKED) || (rule->flags & SFRAME_RULE_INDEXED) ||
	    rule->cfa.base != abi->sp || rule->cfa.how != SFRAME_VALUE || rule->cfa_addend ||
	    sframe_rule_switches_stack(rule))
		return;
	for (i = 0; i < SFRAME_SAVES_MAX_SLOTS; i++) {
		slot = sframe_saves_slot(saves, i);
		if (!sframe_slot_is_in_memory(slot))
			continue;
		if (sframe_saves_depth(saves, slot) > (u32)rule->cfa.offset)
			sframe_saves_set(saves, i, SFRAME_SLOT_UNCHANGED);
		else
			kept++;
	}
	if (!kept)
		saves->top = 0;
}

static bool add_rule(struct compiler *c, u32 offset, const struct sframe_rule *rule)
{
	int number = sframe_draft_rule(&c->draft, rule);

	if (number < 0)
		return fail(c, SFRAME_ERR_TOO_MANY_RULES);
	add_change(&c->draft.code, offset, number);
	return true;
}

static bool next_row(struct compiler *c)
{
	c->rows_read++;
	count_work(c);
	if (!sframe_read_row(c->section, &c->fn, &c->row, &c->refusal))
		return false;
	drop_slots_outside_frame(c->section->abi, &c->row.rule);
	return true;
}

static bool add_rows(struct compiler *c, u32 start)
{
	u32 i;

	for (i = 0; i < c->fn.num_rows; i++) {
		if (!next_row(c) || !add_rule(c, start + c->row.start, &c->row.rule))
			return false;
	}
	return true;
}

static noinline bool add_stubs(struct compiler *c, u32 start)
{
	struct sframe_draft *draft = &c->draft;
	struct sframe_stubs stubs = {
		.start = start,
		.period = c->fn.period,
		.first_row = draft->num_stub_rows,
	};
	u32 *rows = draft->stub_rows + stubs.first_row;
	int number;
	u32 i;

	rows[stubs.num_rows++] = SFRAME_NO_RULE;
	for (i = 0; i < c->fn.num_rows; i++) {
		if (!next_row(c))
			return false;
		number = sframe_draft_rule(draft, &c->row.rule);
		if (number < 0)
			return fail(c, SFRAME_ERR_TOO_MANY_RULES);
		if (rows[stubs.num_rows - 1] >> (32 - SFRAME_STUB_SHIFT) == c->row.start)
			stubs.num_rows--;
		rows[stubs.num_rows++] = c->row.start << (32 - SFRAME_STUB_SHIFT) | number;
	}
	draft->num_stub_rows += stubs.num_rows;

	c->row.rule = (struct sframe_rule){ .kind = SFRAME_RULE_STUBS };
	memcpy(&c->row.rule, &stubs, sizeof(stubs));
	return add_rule(c, start, &c->row.rule);
}

static bool add_body(struct compiler *c, u32 start)
{
	if (!c->fn.num_rows) {
		sframe_rowless_rule(c->section, &c->fn, &c->row.rule);
		return add_rule(c, start, &c->row.rule);
	}
	return c->fn.period ? add_stubs(c, start) : add_rows(c, start);
}

static bool is_in_code(const struct sframe_code *code, const struct sframe_function *fn)
{
	u32 i;

	for (i = 0; i < code->num_segments; i++) {
		const struct sframe_segment *segment = &code->segments[i];

		if (sframe_fits(fn->start - segment->address, fn->size, segment->size))
			return true;
	}
	return false;
}

static bool check_place(struct compiler *c)
{
	const struct sframe_function *fn = &c->fn;

	/* This comes first, so that one wild address does not make the table unsorted. */
	if (!is_in_code(c->code, fn))
		return fail(c, SFRAME_ERR_FN_OUTSIDE_CODE);
	if (fn->start < c->last_start)
		return fail(c, SFRAME_ERR_UNSORTED);
	c->last_start = fn->start;
	if (fn->size && fn->start < c->last_end)
		return fail(c, SFRAME_ERR_FN_OVERLAP);
	return true;
}

static bool add_function(struct compiler *c)
{
	struct sframe_changes *changes = &c->draft.code;
	const struct sframe_function *fn = &c->fn;
	u32 old_count = changes->count;
	u32 old_end = changes->offsets[old_count - 1];
	u64 start;

	if (fn->num_rows > c->section->num_fres - c->rows_accepted)
		return fail(c, SFRAME_ERR_FN_ROW_COUNT);
	if (!fn->size)
		return true;
	if (old_count == 1)
		c->draft.base = fn->start;
	start = fn->start - c->draft.base;
	if (!sframe_fits(start, fn->size, U32_MAX))
		return fail(c, SFRAME_ERR_SPAN);

	if (!add_body(c, start)) {
		/* Of the older changes, only the previous function's end can have changed. */
		changes->count = old_count;
		changes->offsets[old_count - 1] = old_end;
		changes->rules[old_count - 1] = SFRAME_NO_RULE;
		return false;
	}
	add_change(changes, start + fn->size, SFRAME_NO_RULE);
	c->last_end = fn->start + fn->size;
	return true;
}

static noinline bool add_functions(struct compiler *c)
{
	const struct sframe_section *section = c->section;
	struct sframe_env *env = c->draft.env;
	u32 i;

	for (i = 0; i < section->num_fdes; i++) {
		count_work(c);
		if (sframe_read_function(section, i, &c->fn, &c->refusal) && check_place(c) &&
		    add_function(c)) {
			c->functions++;
			c->rows_accepted += c->fn.num_rows;
			continue;
		}
		if (c->refusal.error < SFRAME_FIRST_FUNCTION_ERROR)
			return false;
		/* The header bounds accepted rows. This bounds the rest, however shared. */
		if (c->rows_read > 2 * (u64)section->num_fres + section->num_fdes)
			return fail(c, SFRAME_ERR_TOO_MANY_BAD_ROWS);
		c->bad_functions++;
		if (env->bad_function)
			env->bad_function(env, &c->fn, &c->refusal);
	}
	return true;
}

static bool check_header(const struct sframe_env *env, const struct sframe_section *section,
			 const struct sframe_code *code, struct sframe_refusal *refusal)
{
	if (section->abi->id != code->abi)
		return sframe_refuse(refusal, SFRAME_ERR_ABI, offsetof(struct sframe_header, abi));
	if (section->num_fdes && !(section->flags & SFRAME_F_SORTED))
		return sframe_refuse(refusal, SFRAME_ERR_SORTED_FLAG,
				   offsetof(struct sframe_header, flags));
	if (section->length > env->max_bytes)
		return sframe_refuse(refusal, SFRAME_ERR_TOO_LARGE, 0);
	return true;
}

struct sframe_table *sframe_compile(struct sframe_env *env, const struct sframe_section *section,
				    const struct sframe_code *code, struct sframe_refusal *refusal)
{
	struct sframe_table *table = NULL;
	struct compiler *c;

	if (!check_header(env, section, code, refusal))
		return NULL;
	c = sframe_alloc(env, sizeof(*c), refusal);
	if (!c)
		return NULL;
	memset(c, 0, sizeof(*c));
	c->section = section;
	c->code = code;
	if (!sframe_draft_init(&c->draft, env, section, refusal))
		goto free_compiler;

	if (add_functions(c))
		table = sframe_draft_pack(&c->draft, code, refusal);
	else
		*refusal = c->refusal;
	if (table) {
		table->functions = c->functions;
		table->bad_functions = c->bad_functions;
		table->section_rows = c->rows_accepted;
		table->version = section->version;
	}
	sframe_draft_release(&c->draft);
free_compiler:
	env->free(env, c);
	return table;
}
