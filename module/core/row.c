// SPDX-License-Identifier: GPL-2.0-or-later
/* From a row's bytes to its rule. */
#include "decode.h"

/* A row's data words, whose bounds are checked already. */
struct words {
	const u8 *next;
	unsigned int left;
	unsigned int width;
	bool swap;
};

static __always_inline u32 read_unsigned(const u8 *data, unsigned int width, bool swap)
{
	u16 half;
	u32 word;

	if (width == 1)
		return *data;
	if (width == 2) {
		memcpy(&half, data, sizeof(half));
		return sframe_get16(swap, half);
	}
	memcpy(&word, data, sizeof(word));
	return sframe_get32(swap, word);
}

static __always_inline u32 take_unsigned(struct words *words)
{
	u32 value = read_unsigned(words->next, words->width, words->swap);

	words->next += words->width;
	words->left--;
	return value;
}

static __always_inline s32 take_signed(struct words *words)
{
	unsigned int unused_bits = 32 - 8 * words->width;

	return (s32)(take_unsigned(words) << unused_bits) >> unused_bits;
}

static struct sframe_place saved_at(u8 base, s32 offset)
{
	return (struct sframe_place){ .offset = offset, .base = base, .how = SFRAME_DEREF };
}

static enum sframe_error read_default(const struct sframe_section *section, u8 info,
				      struct words *words, struct sframe_rule *rule)
{
	rule->cfa.base = info & SFRAME_FRE_BASE_SP ? section->abi->sp : section->abi->fp;
	rule->cfa.how = SFRAME_VALUE;
	rule->cfa.offset = take_signed(words);
	if (!section->abi->fixed_ra && words->left)
		rule->ra = saved_at(SFRAME_BASE_CFA, take_signed(words));
	if (words->left)
		rule->fp = saved_at(SFRAME_BASE_CFA, take_signed(words));
	return words->left ? SFRAME_ERR_ROW_WORDS : SFRAME_ERR_OK;
}

/* Leaves @place as it is when the rule is absent or a lone zero. */
static enum sframe_error read_place(struct words *words, struct sframe_place *place)
{
	u32 control = words->left ? take_unsigned(words) : 0;
	u32 reg = control >> SFRAME_FLEX_REG_SHIFT;

	if (!control)
		return SFRAME_ERR_OK;
	if (!words->left)
		return SFRAME_ERR_ROW_WORDS;
	if (reg >= SFRAME_BASE_CFA)
		return SFRAME_ERR_ROW_RULE;
	place->base = control & SFRAME_FLEX_REGISTER ? reg : SFRAME_BASE_CFA;
	place->how = control & SFRAME_FLEX_DEREF ? SFRAME_DEREF : SFRAME_VALUE;
	place->offset = take_signed(words);
	return SFRAME_ERR_OK;
}

/* The register is the first that x86-64 saves, or on AArch64 the last. */
static void read_anchor(const struct sframe_abi *abi, s32 offset, struct sframe_rule *rule)
{
	unsigned int slot = SFRAME_SLOT_UNCHANGED;

	if (offset > 0 || offset % SFRAME_SLOT_BYTES)
		return;
	rule->flags |= SFRAME_RULE_CHECKED;
	memset(rule->saves.slots, U8_MAX, sizeof(rule->saves.slots));
	if (offset) {
		slot = 1;
		rule->saves.top = -offset / SFRAME_SLOT_BYTES - slot;
	}
	sframe_saves_set(&rule->saves, abi->fixed_ra ? 0 : sframe_saves_index(abi->saved_regs, abi->ra),
			 slot);
}

static enum sframe_error read_extension(const struct sframe_abi *abi, struct words *words,
					struct sframe_rule *rule)
{
	struct sframe_switch *stack_switch = &rule->stack_switch;
	u32 tag = take_unsigned(words);
	s32 value = take_signed(words);

	if (value != (s16)value)
		return SFRAME_ERR_ROW_RULE;
	switch (tag) {
	case SFRAME_EXT_CFA_ADDEND:
		rule->cfa_addend = (s16)value;
		return SFRAME_ERR_OK;
	case SFRAME_EXT_CFA_INDEX:
		if ((u32)value >> 2 >= abi->num_index_regs)
			return SFRAME_ERR_ROW_RULE;
		rule->flags |= SFRAME_RULE_INDEXED;
		rule->index_reg = value >> 2;
		rule->index_shift = value & 3;
		return SFRAME_ERR_OK;
	case SFRAME_EXT_ANCHOR:
		read_anchor(abi, value, rule);
		return SFRAME_ERR_OK;
	case SFRAME_EXT_AFTER_CLONE:
		rule->flags |= SFRAME_RULE_AFTER_CLONE;
		return value ? SFRAME_ERR_ROW_RULE : SFRAME_ERR_OK;
	case SFRAME_EXT_JUMPS:
		rule->flags |= SFRAME_RULE_JUMPS;
		return value ? SFRAME_ERR_ROW_RULE : SFRAME_ERR_OK;
	case SFRAME_EXT_CFA_HOP:
		if (stack_switch->num_hops == SFRAME_MAX_HOPS)
			return SFRAME_ERR_ROW_RULE;
		stack_switch->hops[stack_switch->num_hops++] = (s16)value;
		return SFRAME_ERR_OK;
	case SFRAME_EXT_CFA_DEPTH:
	case SFRAME_EXT_CFA_SIZE:
	case SFRAME_EXT_CONTEXT:
		stack_switch->last_step = SFRAME_LAST_DEPTH + (tag - SFRAME_EXT_CFA_DEPTH);
		stack_switch->operand = (s16)value;
		return SFRAME_ERR_OK;
	default:
		return SFRAME_ERR_ROW_RULE;
	}
}

static noinline enum sframe_error read_flexible(const struct sframe_abi *abi, struct words words,
						bool extended, struct sframe_rule *rule)
{
	enum sframe_error error = read_place(&words, &rule->cfa);

	if (error)
		return error;
	if (rule->cfa.how == SFRAME_SAME || rule->cfa.base == SFRAME_BASE_CFA)
		return SFRAME_ERR_ROW_RULE;
	error = read_place(&words, &rule->ra);
	if (!error)
		error = read_place(&words, &rule->fp);
	while (!error && extended && words.left >= 2)
		error = read_extension(abi, &words, rule);
	if (!error && words.left)
		error = SFRAME_ERR_ROW_WORDS;
	return error;
}

static enum sframe_error read_rule(const struct sframe_section *section,
				   const struct sframe_function *fn, u8 info, struct words *words,
				   struct sframe_rule *rule)
{
	memset(rule, 0, sizeof(*rule));
	if (!words->left) {
		rule->kind = SFRAME_RULE_OUTERMOST;
		return section->version == SFRAME_V1 ? SFRAME_ERR_ROW_WORDS : SFRAME_ERR_OK;
	}

	rule->kind = SFRAME_RULE_STEP;
	if (fn->signal)
		rule->flags |= SFRAME_RULE_SIGNAL;
	if (fn->checked) {
		rule->flags |= SFRAME_RULE_CHECKED;
		rule->saves = fn->saves;
	}
	if (section->abi->signs_ra && (info & SFRAME_FRE_RA_SIGNED))
		rule->flags |= SFRAME_RULE_RA_SIGNED;
	if (section->abi->fixed_ra)
		rule->ra = saved_at(SFRAME_BASE_CFA, section->abi->fixed_ra);
	if (section->fixed_fp)
		rule->fp = saved_at(SFRAME_BASE_CFA, section->fixed_fp);
	if (fn->type == SFRAME_FDE_DEFAULT)
		return read_default(section, info, words, rule);
	return read_flexible(section->abi, *words, fn->type == SFRAME_FDE_EXTENDED, rule);
}

bool sframe_read_row(const struct sframe_section *section, struct sframe_function *fn,
		     struct sframe_row *row, struct sframe_refusal *refusal)
{
	u32 area_end = section->fre_pos + section->fre_len;
	u32 pos = fn->next_row_pos;
	u32 size = fn->start_width + 1;
	struct words words = { .swap = section->swap };
	enum sframe_error error;
	unsigned int width_code;
	u8 info;

	if (!sframe_fits(pos, size, area_end))
		return sframe_refuse(refusal, SFRAME_ERR_ROW_BOUNDS, pos);
	row->pos = pos;
	row->start = read_unsigned(section->data + pos, fn->start_width, section->swap);
	info = section->data[pos + fn->start_width];

	width_code = (info >> SFRAME_FRE_WIDTH_SHIFT) & SFRAME_FRE_WIDTH_MASK;
	if (width_code > SFRAME_MAX_WIDTH_CODE)
		return sframe_refuse(refusal, SFRAME_ERR_ROW_WIDTH, pos);
	words.next = section->data + pos + size;
	words.width = 1 << width_code;
	words.left = (info >> SFRAME_FRE_COUNT_SHIFT) & SFRAME_FRE_COUNT_MASK;
	size += words.left * words.width;
	if (!sframe_fits(pos, size, area_end))
		return sframe_refuse(refusal, SFRAME_ERR_ROW_BOUNDS, pos);

	/* Assemblers emit a row at the very end of a function; it is never selected. */
	if (row->start > (fn->period ? fn->period : fn->size))
		return sframe_refuse(refusal, SFRAME_ERR_ROW_OUTSIDE, pos);
	if (row->start < fn->last_row_start)
		return sframe_refuse(refusal, SFRAME_ERR_ROW_ORDER, pos);
	error = read_rule(section, fn, info, &words, &row->rule);
	if (error)
		return sframe_refuse(refusal, error, pos);

	fn->last_row_start = row->start;
	fn->next_row_pos = pos + size;
	return true;
}

static struct sframe_place in_sigframe(const struct sframe_abi *abi, unsigned int reg)
{
	return saved_at(abi->sp, abi->sigframe_offset(reg));
}

void sframe_rowless_rule(const struct sframe_section *section, const struct sframe_function *fn,
			 struct sframe_rule *rule)
{
	memset(rule, 0, sizeof(*rule));
	if (section->version < SFRAME_V3)
		return;

	if (fn->signal) {
		/* The sigreturn trampoline: SFrame leaves its frame to the system's ABI. */
		rule->kind = SFRAME_RULE_STEP;
		rule->flags = SFRAME_RULE_SIGNAL;
		rule->cfa = in_sigframe(section->abi, section->abi->sp);
		rule->ra = in_sigframe(section->abi, section->abi->pc);
		rule->fp = in_sigframe(section->abi, section->abi->fp);
	} else if (fn->type == SFRAME_FDE_DEFAULT) {
		rule->kind = SFRAME_RULE_OUTERMOST;
	}
}
