/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the daemon and the steppers put in a struct sframe_runtime. */
#ifndef SFRAME_STEPPERS_RUNTIMES_H
#define SFRAME_STEPPERS_RUNTIMES_H

enum runtime_kind {
	RUNTIME_NONE,
	RUNTIME_HOTSPOT,
	RUNTIME_CPYTHON,
	RUNTIME_V8,
	RUNTIME_LUAJIT,
	RUNTIME_PHP,
	RUNTIME_YJIT,		/* the position is the end of the code in Ruby's file */
	NR_RUNTIMES,
	RUNTIME_PACKED = NR_RUNTIMES	/* no runtime, but its code too is in no file */
};

/*
 * HotSpot describes its own fields in an array, gHotSpotVMStructs, but fills in their
 * offsets only when it starts. So the position is the array's, and each of these
 * details is the number of an entry.
 */
enum hotspot_detail {
	HOTSPOT_HEAPS,
	HOTSPOT_ARRAY_LENGTH,
	HOTSPOT_ARRAY_DATA,
	HOTSPOT_HEAP_MEMORY,
	HOTSPOT_HEAP_SEGMENT_MAP,
	HOTSPOT_HEAP_SEGMENT_SHIFT,
	HOTSPOT_SPACE_LOW,
	HOTSPOT_SPACE_HIGH,
	HOTSPOT_BLOCK_USED,
	HOTSPOT_BLOB_NAME,
	HOTSPOT_BLOB_SIZE,
	HOTSPOT_BLOB_FRAME_COMPLETE,
	HOTSPOT_BLOB_FRAME_SIZE,
	HOTSPOT_BLOB_CODE,
	HOTSPOT_INTERPRETER,
	HOTSPOT_QUEUE_BUFFER,
	HOTSPOT_QUEUE_LIMIT,
	HOTSPOT_CALL_STUB_RETURN,
	HOTSPOT_NR_ENTRIES,
	HOTSPOT_BLOCK_BYTES = HOTSPOT_NR_ENTRIES	/* not an entry, but the size itself */
};

#define HOTSPOT_ENTRY_BYTES	48
#define HOTSPOT_ENTRY_OFFSET	32	/* and then an address; one of the two is 0 */
/* From this version on, a blob has the offset of its code and not the address. */
#define HOTSPOT_CODE_IS_OFFSET	23

/* V8's builtins are generated code too, but lie in its file. The position is their offset there. */
enum v8_detail { V8_BUILTIN_BLOCKS };

#define V8_BLOCK_BYTES		256

/* Variables of opcache.so, each so many words after the position */
enum php_detail { PHP_BUFFER, PHP_BUFFER_SIZE, PHP_EXECUTE_EX };

#endif /* SFRAME_STEPPERS_RUNTIMES_H */
