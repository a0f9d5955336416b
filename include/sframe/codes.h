/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Why a table or a function was refused, and why a walk ended. The numbers are
 * user ABI: add entries, never change or reuse one. Their ids and texts are in
 * userspace/lib/core/codes.cpp.
 */
#ifndef SFRAME_CODES_H
#define SFRAME_CODES_H

enum sframe_error {
	SFRAME_ERR_OK = 0,

	/* The file gives no table. Offsets count from the start of the file. */
	SFRAME_ERR_NOT_ELF = 1,
	SFRAME_ERR_MACHINE = 2,
	SFRAME_ERR_PROGRAM_HEADERS = 3,
	SFRAME_ERR_NO_SEGMENT = 4,
	SFRAME_ERR_EMPTY_SEGMENT = 5,
	SFRAME_ERR_SEGMENT_BOUNDS = 6,
	SFRAME_ERR_TOO_LARGE = 7,
	SFRAME_ERR_UNPARSABLE = 8,
	SFRAME_ERR_PARSER_TIME = 9,
	SFRAME_ERR_PARSER_MEMORY = 10,
	SFRAME_ERR_PARSER_CRASHED = 11,
	SFRAME_ERR_FOOTER = 12,
	SFRAME_ERR_STALE = 13,

	/* Transient: loading is tried again when the file is next mapped. */
	SFRAME_ERR_READ = 16,
	SFRAME_ERR_NO_MEMORY = 17,
	SFRAME_ERR_USER_LIMIT = 18,
	SFRAME_ERR_TOTAL_LIMIT = 19,
	SFRAME_ERR_CHANGED = 20,
	SFRAME_ERR_GONE = 22,
	SFRAME_ERR_NO_PARSER = 23,
	SFRAME_ERR_PARSER_KILLED = 24,
	SFRAME_ERR_STALLED = 25,

	/* The table is refused. From here on, offsets count from its header. */
	SFRAME_ERR_TRUNCATED = 32,
	SFRAME_ERR_MAGIC = 33,
	SFRAME_ERR_VERSION = 34,
	SFRAME_ERR_FLAGS = 35,
	SFRAME_ERR_ABI = 36,
	SFRAME_ERR_FIXED_RA = 37,
	SFRAME_ERR_AUX_BOUNDS = 38,
	SFRAME_ERR_FDE_BOUNDS = 39,
	SFRAME_ERR_FRE_BOUNDS = 40,
	SFRAME_ERR_AREAS_OVERLAP = 41,
	SFRAME_ERR_ROW_COUNT = 42,
	SFRAME_ERR_SORTED_FLAG = 43,
	SFRAME_ERR_UNSORTED = 44,
	SFRAME_ERR_SPAN = 45,
	SFRAME_ERR_TOO_MANY_RULES = 46,
	SFRAME_ERR_TOO_MANY_BAD_ROWS = 47,

	/* One function is left out. */
	SFRAME_ERR_FN_DATA_BOUNDS = 64,
	SFRAME_ERR_FN_WIDTH = 65,
	SFRAME_ERR_FN_TYPE = 66,
	SFRAME_ERR_FN_REP_SIZE = 67,
	SFRAME_ERR_FN_OUTSIDE_CODE = 68,
	SFRAME_ERR_FN_OVERLAP = 69,
	SFRAME_ERR_FN_ROW_COUNT = 70,
	SFRAME_ERR_ROW_BOUNDS = 71,
	SFRAME_ERR_ROW_WIDTH = 72,
	SFRAME_ERR_ROW_WORDS = 73,
	SFRAME_ERR_ROW_ORDER = 74,
	SFRAME_ERR_ROW_OUTSIDE = 75,
	SFRAME_ERR_ROW_RULE = 76,
};

#define SFRAME_FIRST_TRANSIENT_ERROR	SFRAME_ERR_READ
#define SFRAME_FIRST_TABLE_ERROR	SFRAME_ERR_TRUNCATED
#define SFRAME_FIRST_FUNCTION_ERROR	SFRAME_ERR_FN_DATA_BOUNDS

enum sframe_end {
	SFRAME_END_OUTERMOST = 0,
	SFRAME_END_DEPTH = 1,
	SFRAME_END_NO_RULE = 2,
	SFRAME_END_FAULT = 3,
	SFRAME_END_NO_PROGRESS = 4,
	SFRAME_END_REGISTER = 5,
	SFRAME_END_NULL_RETURN = 6,
	SFRAME_END_NOT_CODE = 7,
	SFRAME_NR_ENDS
};

/* What has made a stack inexact. The first frame with no rule counts, or else the last frame. */
enum sframe_blame {
	/* These are counted for the file that has the code. */
	SFRAME_BLAME_NO_TABLE = 0,	/* it had none, or the daemon had yet to answer for it */
	SFRAME_BLAME_NO_RULE = 1,
	SFRAME_BLAME_DIFFERS = 2,	/* the process's copy may differ from the file */
	SFRAME_BLAME_BAD_STEP = 3,	/* there was a rule, and it led to no caller */
	/* Generated code counts for the process's runtime, or if it has none, for its program. */
	SFRAME_BLAME_GENERATED = 4,
	SFRAME_NR_FILE_BLAMES = 5,
	/* These are no file's fault. */
	SFRAME_BLAME_DEPTH = 5,
	SFRAME_BLAME_UNREADABLE = 6,	/* the stack */
	SFRAME_BLAME_NOT_CODE = 7,	/* no code is known at that address */
	SFRAME_NR_BLAMES
};

#endif /* SFRAME_CODES_H */
