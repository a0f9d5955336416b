/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the module needs from a kernel, and all that differs between kernels. The
 * module is written for the newest, and compat/ fills in what an older one lacks.
 * compat/features.sh finds that out. A version in a comment is mainline's.
 */
#ifndef SFU_COMPAT_H
#define SFU_COMPAT_H

#include "kernel_features.h"

#ifndef CONFIG_PERF_EVENTS
#error "sframe_unwind needs CONFIG_PERF_EVENTS"
#endif
#ifndef CONFIG_DYNAMIC_FTRACE
#error "sframe_unwind needs CONFIG_FUNCTION_TRACER and CONFIG_DYNAMIC_FTRACE"
#endif
#ifndef CONFIG_UPROBES
#error "sframe_unwind needs CONFIG_UPROBES (CONFIG_UPROBE_EVENTS), whose hook shows it each fork"
#endif
#ifndef CONFIG_FSNOTIFY
#error "sframe_unwind needs CONFIG_FSNOTIFY (CONFIG_INOTIFY_USER), to keep files readable"
#endif
#if defined(CONFIG_LTO) && !defined(CONFIG_KPROBES)
#error "sframe_unwind needs CONFIG_KPROBES to check its hooks in a kernel with CONFIG_LTO"
#endif
/* Folios are of the same age as ftrace's reach into perf's own code, and 5.15 never got them. */
#if defined(CONFIG_ARM64) && !defined(SFU_HAVE_FOLIOS)
#error "sframe_unwind needs Linux 5.16 or later on arm64"
#endif
#ifndef SFU_HAVE_FPUT_SYNC
#error "sframe_unwind needs a kernel that exports __fput_sync(): 5.18, or a late update of 5.10 or 5.15"
#endif

#include "compat/fs.h"
#include "compat/lib.h"
#include "compat/mm.h"
#include "compat/tracing.h"

#endif /* SFU_COMPAT_H */
