/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The control device. It is private to sframectl and the module of one version, and
 * each call needs CAP_SYS_ADMIN in the initial user namespace.
 */
#ifndef SFRAME_UAPI_H
#define SFRAME_UAPI_H

#include <linux/ioctl.h>
#include <linux/types.h>

#include <sframe/jit.h>
#include <sframe/codes.h>

#define SFRAME_DEVICE_NAME	"sframe_unwind"
#define SFRAME_DEVICE_PATH	"/dev/" SFRAME_DEVICE_NAME

#define SFRAME_DEFAULT_FILE_BYTES	(64UL << 20)

struct sframe_version {
	char text[32];
};

/* Why a file was never read for a table. */
enum sframe_given_up {
	SFRAME_GIVEN_UP_GONE,		/* deleted or unmounted, or unmapped on a server's mount */
	SFRAME_GIVEN_UP_EVICTED,	/* at a memory limit, while it waited for the daemon */
	SFRAME_GIVEN_UP_UNREADABLE,	/* reading it would have left a trace */
	SFRAME_NR_GIVEN_UP
};

#define SFRAME_STATUS_DAEMON	0x1	/* a daemon is attached */
#define SFRAME_STATUS_TASK_WORK	0x2	/* the kernel exports task_work_add() */
#define SFRAME_STATUS_STEPPERS	0x4	/* a program answers for frames in JIT code */
#define SFRAME_STATUS_SCAN_DUE	0x8	/* running processes may lack a table or a runtime until then */

#define SFRAME_PATH_BYTES	512

struct sframe_inexact {
	__u64 guessed;
	__u64 cut;
};

/* Counters run from insmod and are summed over all CPUs. */
struct sframe_status {
	__u64 flags;
	__u64 samples;		/* walked by the module; the sum of ends[] */
	__u64 stock_samples;	/* left to the kernel's own walker */
	__u64 table_frames;
	__u64 fp_frames;
	__u64 ends[SFRAME_NR_ENDS];
	__u64 files;		/* known now, with or without a table */
	__u64 tables;
	__u64 bytes;		/* all that counts against max_total_bytes */
	__u64 refusals;		/* tables refused for what they hold */
	__u64 over_limit;	/* allocations and tables refused by a limit */
	__u64 evictions;
	__u64 pending_updates;	/* address spaces and tables that wait to be read */
	__u64 lost_updates;	/* changes to an address space that were missed */
	__u64 pending_requests;	/* files that wait for the daemon */
	__u64 max_file_bytes;
	__u64 max_user_bytes;
	__u64 max_total_bytes;
	__u64 exact_samples;	/* of ends[SFRAME_END_OUTERMOST]; the others are guessed */
	struct sframe_inexact blames[SFRAME_NR_BLAMES];
	__u64 waits;		/* of profiled tasks, for the daemon's answer */
	__u64 waits_given_up;	/* at max_wait_ms, or since the daemon was silent */
	__u64 waited_ms;
	__u64 given_up[SFRAME_NR_GIVEN_UP];
	char last_given_up[SFRAME_NR_GIVEN_UP][SFRAME_PATH_BYTES];	/* untrusted text */
};

#define SFRAME_SOURCE_NONE	0
#define SFRAME_SOURCE_FILE	1	/* the file's own .sframe */
#define SFRAME_SOURCE_SUPPLIED	2

#define SFRAME_FILE_IN_USE	0x1	/* some process has it listed */
#define SFRAME_FILE_FRESH	0x2	/* its next mapping will discard a supplied table */
#define SFRAME_FILE_SUPERSEDED	0x4	/* no new mapping will get this version */
#define SFRAME_FILE_PENDING	0x8	/* it waits for the daemon, or for a worker */
#define SFRAME_FILE_AWAITED	0x10	/* a task waits for that */

struct sframe_file_info {
	__u64 id;
	__u64 inode;
	__u64 size;
	__u64 table_bytes;
	__u64 error_offset;
	/* A new table moves the counts for the old one to SFRAME_BLAME_NO_TABLE. */
	struct sframe_inexact blames[SFRAME_NR_FILE_BLAMES];
	__u32 flags;		/* SFRAME_FILE_* */
	__u32 source;		/* SFRAME_SOURCE_*, of the table in force */
	__u32 error;		/* enum sframe_error, for the file's own table */
	__u32 supply_error;	/* the same, for the last answer */
	__u32 functions;
	__u32 bad_functions;
	__u32 rows;
	__u32 version;
	__u32 uid;		/* whose limit it counts against */
	__u32 other_uid;	/* the last other user to map it while it was pending, or the first */
	struct sframe_runtime runtime;
	char path[SFRAME_PATH_BYTES];	/* as first mapped; untrusted text, maybe cut */
};

/*
 * Gives a stand-in for a file: a descriptor that has read(2), pread(2) and lseek(2).
 * It polls as readable unless a read is under way.
 */
struct sframe_open {
	__u64 address;		/* in, for SFRAME_IOC_OPEN_AT */
	__s32 pid;		/* likewise */
	__s32 fd;		/* close-on-exec; the caller closes it */
	__u64 changed_id;	/* likewise: if that file is there, it is read anew and loses its answer */
	struct sframe_file_info file;	/* its id is in, for SFRAME_IOC_OPEN_PENDING */
	__u64 num_segments;
	struct {
		__u64 offset;
		__u64 size;
	} segments[16];		/* the executable ones */
};

#define SFRAME_ANSWER_KEEP	0x1	/* charge root, and spare the table under memory pressure */

struct sframe_answer {
	__s32 fd;		/* the stand-in that the table was made from */
	__u32 flags;
	__u32 payer;		/* the uid whose limit it counts against */
	/*
	 * An enum sframe_error. In: why there is no table, or 0. Out: the verdict, which
	 * prefers the cause of a failed read. The call itself succeeds.
	 */
	__u32 error;
	__u64 error_offset;	/* out */
	__u64 data;		/* pointer to an SFrame section; extended rows are allowed */
	__u64 size;		/* 0 leaves the file with what it has */
	__u64 address;		/* the section's, in the file's own address space */
	__u64 digest;		/* of the code that the answer is for, or 0; only the daemon reads it */
	struct sframe_runtime runtime;	/* it is taken if the file has none yet */
};

struct sframe_drop {
	__u64 id;
	__u64 is_final;		/* otherwise its next mapping makes it pending again */
};

struct sframe_sampled {
	__u32 cursor;		/* 0 at first, and then as the last call left it */
	__s32 pid;
	__u64 was_inexact;
};

/* Addresses of a process that stand for part of a file. */
struct sframe_region {
	__s32 pid;
	__u32 flags;		/* SFRAME_REGION_* */
	__u64 start;
	__u64 end;
	__u64 file_id;
	__u64 offset;		/* of @start, in that file */
	__u64 digest;		/* from the file's answer */
};

/* From SFRAME_IOC_NEXT_DOUBT */
#define SFRAME_REGION_PRIVATE	0x1	/* it can have pages of its own */
#define SFRAME_REGION_COPY	0x2	/* it is anonymous memory */
#define SFRAME_REGION_TIMELESS	0x4	/* the file can change and keep its times */
/* For SFRAME_IOC_SET_REGION */
#define SFRAME_REGION_DIFFERS	0x8
#define SFRAME_REGION_IS_NEWS	0x10	/* out: the module did not know that */

#define SFRAME_IOC_TYPE		0xbf

/* This is the one call that every version keeps. */
#define SFRAME_IOC_VERSION	_IOR(SFRAME_IOC_TYPE, 0x50, struct sframe_version)
#define SFRAME_IOC_STATUS	_IOR(SFRAME_IOC_TYPE, 0x51, struct sframe_status)
/* The file with the given id, or the next higher one. ENOENT: there is none. */
#define SFRAME_IOC_FILE_INFO	_IOWR(SFRAME_IOC_TYPE, 0x52, struct sframe_file_info)
/* Starts an update of every process. poll(2) gives POLLRDBAND while one is needed. */
#define SFRAME_IOC_SCAN		_IO(SFRAME_IOC_TYPE, 0x53)
/*
 * Become the daemon, until this descriptor is closed, and scan. Meanwhile a file with
 * no answer is pending from when it is seen to be mapped. EBUSY: there is a daemon;
 * wait for POLLOUT.
 */
#define SFRAME_IOC_ATTACH	_IO(SFRAME_IOC_TYPE, 0x54)
/*
 * A pending file that has been mapped since this last gave it. ENOENT: wait for POLLIN.
 * Tasks wait for a pending file only while the daemon calls this every few seconds.
 */
#define SFRAME_IOC_NEXT_NEWS	_IOR(SFRAME_IOC_TYPE, 0x55, struct sframe_file_info)
/* ENOENT: the file is not pending. */
#define SFRAME_IOC_OPEN_PENDING	_IOWR(SFRAME_IOC_TYPE, 0x56, struct sframe_open)
/*
 * For the ELF file that a process maps at an address; ENOENT if there is none. For a
 * listed copy, the stand-in cannot be read. It blocks while the file system does.
 */
#define SFRAME_IOC_OPEN_AT	_IOWR(SFRAME_IOC_TYPE, 0x57, struct sframe_open)
/* If the verdict is good, the file is answered. If not, it stays as it was but for supply_error. */
#define SFRAME_IOC_ANSWER	_IOWR(SFRAME_IOC_TYPE, 0x58, struct sframe_answer)
/* Gives up on a pending file, unless there is news of it. */
#define SFRAME_IOC_DROP		_IOW(SFRAME_IOC_TYPE, 0x59, struct sframe_drop)
/* A process that has been sampled since this last gave it. ENOENT: wait for POLLPRI. */
#define SFRAME_IOC_NEXT_SAMPLED	_IOWR(SFRAME_IOC_TYPE, 0x5a, struct sframe_sampled)
/*
 * The first code from @start on that has a file's rules, or could have, and may differ
 * from that file. ENOENT: there is none. If it passes a mapping that has grown, or whose
 * file has been overwritten, it starts an update of the process.
 */
#define SFRAME_IOC_NEXT_DOUBT	_IOWR(SFRAME_IOC_TYPE, 0x5b, struct sframe_region)
/*
 * Says that code equals a file's, or differs from it, or with no file, that anonymous code
 * is no copy. That holds until the range is next mapped or made executable. ENOENT: there
 * is no such code, or it is said to be equal and can be written.
 */
#define SFRAME_IOC_SET_REGION	_IOWR(SFRAME_IOC_TYPE, 0x5c, struct sframe_region)

#endif /* SFRAME_UAPI_H */
