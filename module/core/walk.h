/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Walks a user stack. It takes no lock, allocates nothing, and does a
 * bounded amount of work for each frame, so it can run in an NMI.
 *
 * The process is reached through "host.h", which the kernel and the tools each
 * provide. It defines struct sframe_host and these functions:
 *
 *   sframe_host_begin(host, address), sframe_host_end(host)
 *	bracket reads; nothing is called in between. begin can refuse the first address.
 *   sframe_host_read(host, address, &word)
 *	reads from any address, or fails.
 *   sframe_host_read_or(host, address, fallback)
 *	the same, but gives the word or else the fallback.
 *   sframe_host_prefetch(host, address, distance)
 *	hints that what lies a constant distance, less than a page, above any address is read soon.
 *   sframe_host_view(host, address, &view)
 *	calls sframe_view_set() for the code at a run-time address, or fails if that has no table.
 *   sframe_host_memory(host, address)
 *	what is there, as an enum sframe_memory.
 *   sframe_host_register(host, dwarf_number)
 *	a sampled register, for a general register or SFRAME_ARCH_PC.
 *   sframe_host_strip(host, address)
 *	a return address without its signature.
 *   sframe_host_real_return(host, sp, slack, &address)
 *	if a probe put that address there, for a frame whose SP is at most slack
 *	above sp, replaces it with the original.
 *   sframe_host_request(host, has_cache)
 *	room for a request to the steppers, or NULL if there is none to ask.
 *   sframe_host_ask(host, request)
 *	offers its frame to the stepper of each runtime. True if one has answered.
 */
#ifndef SFRAME_CORE_WALK_H
#define SFRAME_CORE_WALK_H

#include <sframe/jit.h>

#include "cache.h"
#include "memory.h"
#include "table.h"

#ifndef SFRAME_ARCH_SP
#error "the walker does not support this architecture"
#endif

struct sframe_host;

struct sframe_walk {
	/* Set by the caller. */
	struct sframe_host *host;
	struct sframe_cache *cache;	/* may be NULL */
	u64 cache_tag;			/* names this set of mappings; see cache.h */
	bool at_function_entry;		/* known from a probe; used if there is no rule */
	u64 *first;			/* where the addresses go */
	u64 *limit;			/* leaves room for at least one */

	/* Results */
	u64 *next;			/* just past the last address */
	u32 fp_frames;			/* frames that came from the frame pointer */
	const u64 *first_gap;		/* the first stored address with no rule, or NULL */
	const u64 *last_gap;

	struct sframe_view view;	/* where the last rule was looked for */

	/* The frame that is reached so far. */
	u64 pc;
	u64 sp;
	u64 fp;
	bool interrupted;		/* @pc is exact, and not a return address */
	bool sp_is_bound;		/* the real SP is at @sp or anywhere above */
	bool tracks_saves;		/* @saved_at is being kept up to date */
	u8 descents;
	u16 lost_saves;			/* a bit for each of those that is out of date */
	u64 exact_sp;			/* the SP of the last frame that was interrupted */
	u64 sigframe;			/* has that frame's registers; 0: the sample has */
	u64 last_descent;		/* valid if there are @descents */
	u64 saved_at[SFRAME_ARCH_NR_SAVED_REGS];	/* an address; 0: as when interrupted */
};

/*
 * Stores the sampled PC and then each return address, innermost first. The stack
 * is exact if the walk reaches the outermost frame with no gap.
 */
enum sframe_end sframe_walk(struct sframe_walk *walk);

#endif /* SFRAME_CORE_WALK_H */
