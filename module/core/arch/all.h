/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The one list of architectures. */
#ifndef SFRAME_CORE_ARCH_ALL_H
#define SFRAME_CORE_ARCH_ALL_H

#include "arm64.h"
#include "x86_64.h"

#define SFRAME_ALL_ABIS {				\
	SFRAME_ARM64_ABI(SFRAME_ABI_AARCH64_BE),	\
	SFRAME_ARM64_ABI(SFRAME_ABI_AARCH64_LE),	\
	SFRAME_X86_64_ABI,				\
}

#endif /* SFRAME_CORE_ARCH_ALL_H */
