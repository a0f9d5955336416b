/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Why a table or a function was refused, and why a walk ended. The numbers and
 * the ids are user ABI: add entries, never change or reuse one.
 */
#ifndef SFRAME_CODES_H
#define SFRAME_CODES_H

/* X(number, name, id, text) */
#define SFRAME_ERRORS(X) \
	X(0, OK, "ok", "accepted") \
	/* The file gives no table. Offsets count from the start of the file. */ \
	X(1, NOT_ELF, "not-elf", "not a 64-bit ELF executable or library") \
	X(2, MACHINE, "elf-machine", "built for another architecture") \
	X(3, PROGRAM_HEADERS, "elf-program-headers", "the program headers are malformed") \
	X(4, NO_SEGMENT, "no-segment", "there is no PT_GNU_SFRAME segment") \
	X(5, EMPTY_SEGMENT, "empty-segment", "the PT_GNU_SFRAME segment is empty") \
	X(6, SEGMENT_BOUNDS, "segment-bounds", "the PT_GNU_SFRAME segment lies outside the file") \
	X(7, TOO_LARGE, "too-large", "the table is larger than the limit for one file") \
	/* Loading is tried again when the file is next mapped. */ \
	X(16, READ, "read-failed", "the file could not be read") \
	X(17, NO_MEMORY, "no-memory", "out of memory") \
	X(18, USER_LIMIT, "user-limit", "the user's tables have reached their limit") \
	X(19, TOTAL_LIMIT, "total-limit", "all tables together have reached their limit") \
	X(20, CHANGED, "file-changed", "the file changed while it was read") \
	/* The table is refused. From here on, offsets count from its header. */ \
	X(32, TRUNCATED, "header-truncated", "the section is shorter than its header") \
	X(33, MAGIC, "header-magic", "wrong magic number") \
	X(34, VERSION, "header-version", "unknown format version") \
	X(35, FLAGS, "header-flags", "a flag is not defined for this version") \
	X(36, ABI, "header-abi", "the ABI is unknown or is not the file's") \
	X(37, FIXED_RA, "header-fixed-ra", "the fixed return-address offset is not the ABI's") \
	X(38, AUX_BOUNDS, "header-aux-bounds", "the auxiliary header runs past the section") \
	X(39, FDE_BOUNDS, "header-fde-bounds", "the function entries run past the section") \
	X(40, FRE_BOUNDS, "header-fre-bounds", "the row area runs past the section") \
	X(41, AREAS_OVERLAP, "header-areas-overlap", "the function entries overlap the row area") \
	X(42, ROW_COUNT, "header-row-count", "the row area cannot hold that many rows") \
	X(43, SORTED_FLAG, "header-not-sorted", "the FDE_SORTED flag is clear") \
	X(44, UNSORTED, "table-unsorted", "the functions are not in address order") \
	X(45, SPAN, "table-span", "the functions span 4 GiB or more") \
	X(46, TOO_MANY_RULES, "table-too-many-rules", "more than 65,535 distinct rules") \
	X(47, TOO_MANY_BAD_ROWS, "table-too-many-bad-rows", "bad functions repeat the same rows") \
	/* One function is left out. */ \
	X(64, FN_DATA_BOUNDS, "function-data-bounds", "the function's data is past the row area") \
	X(65, FN_WIDTH, "function-row-width", "undefined width for row starts") \
	X(66, FN_TYPE, "function-type", "unknown function entry type") \
	X(67, FN_REP_SIZE, "function-repeat-size", "repeating stubs have a size of zero") \
	X(68, FN_OUTSIDE_CODE, "function-outside-code", "the function is outside executable code") \
	X(69, FN_OVERLAP, "function-overlap", "the function overlaps the one before it") \
	X(70, FN_ROW_COUNT, "function-row-count", "more rows than the header's total leaves") \
	X(71, ROW_BOUNDS, "row-bounds", "a row runs past the row area") \
	X(72, ROW_WIDTH, "row-word-width", "undefined width for a row's data words") \
	X(73, ROW_WORDS, "row-word-count", "a row has the wrong number of data words") \
	X(74, ROW_ORDER, "row-order", "the rows are not in address order") \
	X(75, ROW_OUTSIDE, "row-outside-function", "a row starts past the end of its function") \
	X(76, ROW_RULE, "row-rule", "a flexible row has an undefined rule")

#define SFRAME_ERROR_ENUMERATOR(number, name, id, text) SFRAME_ERR_##name = (number),
enum sframe_error { SFRAME_ERRORS(SFRAME_ERROR_ENUMERATOR) };

#define SFRAME_FIRST_TRANSIENT_ERROR	16
#define SFRAME_FIRST_TABLE_ERROR	32
#define SFRAME_FIRST_FUNCTION_ERROR	64

/* X(number, name, id, text) */
#define SFRAME_ENDS(X) \
	X(0, OUTERMOST, "outermost", "reached the outermost frame") \
	X(1, DEPTH, "depth-limit", "reached the depth limit") \
	X(2, NO_RULE, "no-rule", "no table, and no usable frame pointer") \
	X(3, FAULT, "stack-unreadable", "the stack could not be read") \
	X(4, NO_PROGRESS, "no-progress", "the stack loops or runs backwards") \
	X(5, REGISTER, "register-unknown", "a rule needs a register that is lost") \
	X(6, NULL_RETURN, "null-return", "the return address is zero")

#define SFRAME_END_ENUMERATOR(number, name, id, text) SFRAME_END_##name = (number),
enum sframe_end { SFRAME_ENDS(SFRAME_END_ENUMERATOR) SFRAME_NR_ENDS };

#endif /* SFRAME_CODES_H */
