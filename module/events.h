/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a profiler cannot learn from a callchain. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM sframe_unwind

#if !defined(SFU_EVENTS_H) || defined(TRACE_HEADER_MULTI_READ)
#define SFU_EVENTS_H

#include <linux/tracepoint.h>

#include <sframe/jit.h>

/*
 * After each walk, before the sample is written. @end is an enum sframe_end. A gap
 * is a frame with no rule, counted from 1 for the innermost; 0 if there is none.
 * Unless @end and @first_gap are 0, @blame is an enum sframe_blame, and @file the id
 * of the file at fault, or 0.
 */
TRACE_EVENT(sframe_walk_done,
	    TP_PROTO(u32 end, u32 first_gap, u32 last_gap, u32 blame, u32 file),
	    TP_ARGS(end, first_gap, last_gap, blame, file),
	    TP_STRUCT__entry(__field(u32, end)
			     __field(u32, first_gap)
			     __field(u32, last_gap)
			     __field(u32, blame)
			     __field(u32, file)),
	    TP_fast_assign(__entry->end = end;
			   __entry->first_gap = first_gap;
			   __entry->last_gap = last_gap;
			   __entry->blame = blame;
			   __entry->file = file;),
	    TP_printk("end=%u first_gap=%u last_gap=%u blame=%u file=%u", __entry->end,
		      __entry->first_gap, __entry->last_gap, __entry->blame, __entry->file));

/* The current task has mapped a file as code, so an address may no longer mean what it did. */
TRACE_EVENT(sframe_code_mapped,
	    TP_PROTO(unsigned long start, unsigned long end),
	    TP_ARGS(start, end),
	    TP_STRUCT__entry(__field(unsigned long, start)
			     __field(unsigned long, end)),
	    TP_fast_assign(__entry->start = start;
			   __entry->end = end;),
	    TP_printk("start=%#lx end=%#lx", __entry->start, __entry->end));

/* For a frame in JIT code. A BPF program can write its answer into the request. */
DECLARE_EVENT_CLASS(sframe_jit,
		    TP_PROTO(struct sframe_jit_request *request),
		    TP_ARGS(request),
		    TP_STRUCT__entry(__field(u64, pc)),
		    TP_fast_assign(__entry->pc = request->frame.pc;),
		    TP_printk("pc=%#llx", __entry->pc));

/* The kernel defines this only in the pass that makes the entry for BPF. */
#ifdef DEFINE_EVENT_WRITABLE
DEFINE_EVENT_WRITABLE(sframe_jit, sframe_jit_step,
		      TP_PROTO(struct sframe_jit_request *request),
		      TP_ARGS(request), sizeof(struct sframe_jit_request));
#else
DEFINE_EVENT(sframe_jit, sframe_jit_step,
	     TP_PROTO(struct sframe_jit_request *request),
	     TP_ARGS(request));
#endif

#endif /* SFU_EVENTS_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE events
#include <trace/define_trace.h>
