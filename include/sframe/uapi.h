/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The control device. Opening it needs CAP_SYS_ADMIN in the initial user
 * namespace. Reserved fields read as zero and must be written as zero.
 */
#ifndef SFRAME_UAPI_H
#define SFRAME_UAPI_H

#include <linux/ioctl.h>
#include <linux/types.h>

#include <sframe/codes.h>

#define SFRAME_DEVICE_NAME	"sframe_unwind"
#define SFRAME_DEVICE_PATH	"/dev/" SFRAME_DEVICE_NAME

#define SFRAME_DEFAULT_FILE_BYTES	(64UL << 20)
#define SFRAME_LOAN_SECONDS		3

#define SFRAME_STATUS_DAEMON	0x1	/* a daemon is attached */
#define SFRAME_STATUS_TASK_WORK	0x2	/* the kernel exports task_work_add() */

/* Counters run from insmod and are summed over all CPUs. */
struct sframe_status {
	__u64 flags;
	__u64 samples;		/* walked by the module; the sum of ends[] */
	__u64 stock_samples;	/* left to the kernel's own walker */
	__u64 table_frames;
	__u64 fp_frames;
	__u64 ends[16];		/* by enum sframe_end */
	__u64 files;		/* known now, with or without a table */
	__u64 tables;
	__u64 bytes;		/* all that counts against max_total_bytes */
	__u64 refusals;		/* tables refused for what they hold */
	__u64 over_limit;	/* allocations and tables refused by a limit */
	__u64 evictions;
	__u64 pending_updates;	/* address spaces that wait to be read */
	__u64 lost_updates;	/* changes to an address space that were missed */
	__u64 pending_requests;	/* queued for the daemon, or not yet answered */
	__u64 max_file_bytes;
	__u64 max_user_bytes;
	__u64 max_total_bytes;
	__u64 exact_samples;	/* of ends[SFRAME_END_OUTERMOST]; the others are guessed */

	__extension__ union {
		__u64 reserved[14];	/* the name that older programs know */
		__u64 given_up;		/* tables that could not be had without a program noticing */
	};
};

#define SFRAME_SOURCE_NONE	0
#define SFRAME_SOURCE_FILE	1	/* the file's own .sframe */
#define SFRAME_SOURCE_SUPPLIED	2

#define SFRAME_PATH_BYTES	512

struct sframe_file_info {
	__u64 id;		/* in: the lowest id wanted; out: this file's */
	__u64 inode;
	__u64 table_bytes;
	__u64 error_offset;
	__u64 incomplete;	/* walks that this file kept from completing */
	__u32 source;		/* SFRAME_SOURCE_*, of the table in force */
	__u32 error;		/* enum sframe_error, for the file's own table */
	__u32 supply_error;	/* the same, for the last attempt to supply one */
	__u32 functions;
	__u32 bad_functions;
	__u32 rows;
	__u32 version;
	__u32 uid;		/* whose limit it counts against */
	__u64 incomplete_before;	/* of @incomplete, those before the table in force */

	__extension__ union {
		__u64 reserved[3];	/* the name that older programs know */
		struct {
			__u64 guessed;	/* walks that it made guess, since the table in force */
			/* For a program: the same two counts for its JIT code, from insmod. */
			__u64 jit_guessed;
			__u64 jit_incomplete;
		};
	};
	char path[SFRAME_PATH_BYTES];	/* as first mapped; untrusted text, maybe cut */
};

#define SFRAME_REQUEST_VDSO	0x1	/* no fd: read your own process's vDSO */
#define SFRAME_REQUEST_FRESH	0x2	/* just written: later mappings will not share it */
#define SFRAME_REQUEST_SUPPLIED	0x4	/* a supplied table is in force already */

/* A file that wants a table. Answer it with SFRAME_IOC_SUPPLY on the same descriptor. */
struct sframe_request {
	__u64 address;		/* in, for SFRAME_IOC_REQUEST_AT */
	__u64 cookie;
	__u64 file_id;
	__s32 fd;		/* read-only and close-on-exec; the caller closes it */
	__u32 flags;
	__u32 error;		/* enum sframe_error, for the file's own table */
	__u32 bad_functions;
	__u64 reserved[3];
};

/*
 * In: after a passing failure that is worth another attempt, leave the request
 * open. Out: it is still open.
 */
#define SFRAME_SUPPLY_RETRY	0x1

struct sframe_supply {
	__u64 cookie;
	__u64 data;		/* pointer to an SFrame section; extended rows are allowed */
	__u64 size;		/* 0 leaves the file with what it has */
	__u64 address;		/* the section's, in the file's own address space */
	__u64 error_offset;	/* out */
	__u32 error;		/* out: enum sframe_error; the call itself succeeds */
	__u32 bad_functions;	/* out */

	__extension__ union {
		__u64 reserved[2];	/* the name that older programs know */
		struct {
			__u32 flags;
			/* With no table: 0, or SFRAME_ERR_UNPARSABLE, _STALLED or a parser's code. */
			__u32 failure;
			__u64 reserved_tail;
		};
	};
};

#define SFRAME_IOC_TYPE		0xbf

#define SFRAME_IOC_STATUS	_IOR(SFRAME_IOC_TYPE, 0x40, struct sframe_status)
/* ENOENT: no file has that id or a higher one. */
#define SFRAME_IOC_FILE_INFO	_IOWR(SFRAME_IOC_TYPE, 0x41, struct sframe_file_info)
/* Become the daemon, until this descriptor is closed. EBUSY: there is one. */
#define SFRAME_IOC_ATTACH	_IO(SFRAME_IOC_TYPE, 0x42)
/*
 * The daemon's next request; EAGAIN if there is none, so wait with poll(2).
 * It opens the file, which other programs can notice, and blocks for as long
 * as that file system does. Prefer SFRAME_IOC_NEXT_LOAN.
 */
#define SFRAME_IOC_NEXT_REQUEST	_IOWR(SFRAME_IOC_TYPE, 0x43, struct sframe_request)
/*
 * A request for what the caller has mapped executable at an address. ENOENT: no
 * file is. Its table is kept under memory pressure, and if only the file's times change.
 */
#define SFRAME_IOC_REQUEST_AT	_IOWR(SFRAME_IOC_TYPE, 0x44, struct sframe_request)
/* Ends a request. ENOENT: no such cookie. */
#define SFRAME_IOC_SUPPLY	_IOWR(SFRAME_IOC_TYPE, 0x45, struct sframe_supply)
/*
 * As SFRAME_IOC_NEXT_REQUEST, but the file is not opened, and the call does not
 * block. The descriptor is a stand-in that has read(2), pread(2) and lseek(2).
 * It polls as readable unless a read is under way. Reads fail with ESTALE once
 * the request has ended, or no process has mapped the file for SFRAME_LOAN_SECONDS.
 */
#define SFRAME_IOC_NEXT_LOAN	_IOWR(SFRAME_IOC_TYPE, 0x46, struct sframe_request)

#endif /* SFRAME_UAPI_H */
