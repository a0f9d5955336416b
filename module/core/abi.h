/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the decoder must know of an architecture. Each header in arch/ gives one. */
#ifndef SFRAME_CORE_ABI_H
#define SFRAME_CORE_ABI_H

#include "rule.h"

/* Registers go by their DWARF numbers. */
struct sframe_abi {
	u8 id;			/* SFRAME_ABI_* */
	u16 elf_machine;
	bool big_endian;
	u8 sp;
	u8 fp;
	u8 ra;
	u8 pc;
	s8 fixed_ra;		/* where a call leaves the RA, from the CFA; 0: in a register */
	bool signs_ra;
	u8 num_index_regs;	/* an extended row can scale any register below this */
	u32 saved_regs;		/* a bit for each register that struct sframe_saves describes */
	/* Where Linux saves an interrupted register, from the trampoline's SP. */
	s32 (*sigframe_offset)(unsigned int reg);
	/* The rule in one word, for the walker's main loop. 0 if it does not fit. */
	u32 (*compact)(const struct sframe_rule *rule);
};

#endif /* SFRAME_CORE_ABI_H */
