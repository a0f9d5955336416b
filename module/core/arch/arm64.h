/* SPDX-License-Identifier: GPL-2.0-or-later */
/* AArch64. Its tables are decoded, for the linter; its stacks are not walked. */
#ifndef SFRAME_CORE_ARCH_ARM64_H
#define SFRAME_CORE_ARCH_ARM64_H

#include "../abi.h"

#define SFRAME_ARM64_ABI(abi_id) {			\
	.id = (abi_id),					\
	.elf_machine = 183,				\
	.big_endian = (abi_id) == SFRAME_ABI_AARCH64_BE,	\
	.sp = SFRAME_AARCH64_SP,			\
	.fp = SFRAME_AARCH64_FP,			\
	.ra = SFRAME_AARCH64_RA,			\
	.fixed_ra = 0,					\
	.signs_ra = true,				\
	.num_index_regs = 0,				\
	.sigframe_offset = NULL,			\
}

#endif /* SFRAME_CORE_ARCH_ARM64_H */
