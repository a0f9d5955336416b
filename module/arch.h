/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Selects the architecture. Its header gives SFU_ARCH_ABI and the sfu_arch_*()
 * functions, and arch/ is the only place outside core/ that names a register.
 */
#ifndef SFU_ARCH_H
#define SFU_ARCH_H

#if defined(CONFIG_X86_64)
#include "arch/x86_64.h"
#elif defined(CONFIG_ARM64) && !defined(CONFIG_CPU_BIG_ENDIAN)
#include "arch/arm64.h"
#else
#error "sframe_unwind needs CONFIG_X86_64, or CONFIG_ARM64 in little-endian order"
#endif

#endif /* SFU_ARCH_H */
