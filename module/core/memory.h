/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the walker needs to know of an address that has no rule. */
#ifndef SFRAME_CORE_MEMORY_H
#define SFRAME_CORE_MEMORY_H

enum sframe_memory {
	SFRAME_NOT_CODE,
	SFRAME_FILE_CODE,
	SFRAME_JIT_CODE,	/* executable, and from no ELF file */
};

#endif /* SFRAME_CORE_MEMORY_H */
