/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Where a function keeps the callee-saved registers of its caller, apart from FP.
 * A walk needs them only to get past a frame whose CFA is in one.
 *
 * One description serves a whole function, so it adds no rows. That works because
 * a slot counts only while it is within the frame. Before the prologue has lowered
 * SP that far, and after the epilogue has raised it, the register has the value.
 */
#ifndef SFRAME_CORE_SAVES_H
#define SFRAME_CORE_SAVES_H

#include "base.h"

struct sframe_saves {
	u16 top;		/* slots count down from so many words below the CFA */
	u8 slots[SFRAME_SAVES_MAX_SLOTS / 2];	/* in the order of the ABI's saved_regs */
};

/* The position of @reg among @saved_regs, which has a bit for each DWARF number. */
static inline unsigned int sframe_saves_index(u32 saved_regs, unsigned int reg)
{
	unsigned int index = 0;

	while (reg--)
		index += saved_regs >> reg & 1;
	return index;
}

/* SFRAME_SLOT_UNCHANGED, SFRAME_SLOT_LOST, or a number of words. */
static inline unsigned int sframe_saves_slot(const struct sframe_saves *saves, unsigned int index)
{
	return saves->slots[index / 2] >> index % 2 * SFRAME_SLOT_BITS & SFRAME_SLOT_LOST;
}

static inline void sframe_saves_set(struct sframe_saves *saves, unsigned int index,
				    unsigned int slot)
{
	unsigned int change = sframe_saves_slot(saves, index) ^ slot;

	saves->slots[index / 2] ^= (u8)(change << index % 2 * SFRAME_SLOT_BITS);
}

static inline bool sframe_slot_is_in_memory(unsigned int slot)
{
	return slot != SFRAME_SLOT_UNCHANGED && slot != SFRAME_SLOT_LOST;
}

/* How many bytes below the CFA a slot lies. */
static inline u32 sframe_saves_depth(const struct sframe_saves *saves, unsigned int slot)
{
	return ((saves->top & ~SFRAME_SAVES_AT_CALLS) + slot) * SFRAME_SLOT_BYTES;
}

#endif /* SFRAME_CORE_SAVES_H */
