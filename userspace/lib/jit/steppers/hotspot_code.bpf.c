// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * HotSpot keeps its code in up to three heaps of blocks, each with one blob. A heap has a
 * byte for each of its segments, which says how far to go back towards the block's first.
 */
#include "hotspot_code.h"

#define MAX_HEAPS	3
#define MAX_HOPS	64
#define FREE_SEGMENT	0xff
#define IS_LAST_HOP	0x100
#define HEADER_BYTES	128
#define CACHED_LAYOUTS	16

/* The first eight letters of a name, as a word. */
#define NAME(text) (LETTER(text, 0) | LETTER(text, 1) | LETTER(text, 2) | LETTER(text, 3) | \
		    LETTER(text, 4) | LETTER(text, 5) | LETTER(text, 6) | LETTER(text, 7))
#define LETTER(text, i) ((__u64)(text)[i] << 8 * (i))

struct heap {
	__u64 low, high;
	__u64 segment_map;
	__u64 shift;
};

/* What cannot change once a JVM has started. Each process has its own, and can spoil no other's. */
struct layout {
	__u64 process, base;
	__u64 interpreter, interpreter_end;
	__u64 call_stub_return;
	__u64 method_name;	/* the address of "nmethod", once that has been seen */
	struct heap heaps[MAX_HEAPS];
	__u64 fields[HOTSPOT_NR_ENTRIES];	/* an offset, or the address of a static one */
	__u64 header[HEADER_BYTES / WORD];	/* of the last block */
};

STEPPER_STORE(hotspot_layout, struct layout, CACHED_LAYOUTS)

static __always_inline struct layout *layout_of(const struct stepper_state *state)
{
	return hotspot_layout(state->process % CACHED_LAYOUTS);
}

static __always_inline __u32 read_int(__u64 address)
{
	__u32 value;

	read_user(&value, sizeof(value), address);
	return value;
}

static __always_inline void read_heap(const __u64 *fields, __u64 address, struct heap *heap)
{
	__u64 memory = address + fields[HOTSPOT_HEAP_MEMORY];

	heap->low = read_word(memory + fields[HOTSPOT_SPACE_LOW]);
	heap->high = read_word(memory + fields[HOTSPOT_SPACE_HIGH]);
	heap->segment_map = read_word(address + fields[HOTSPOT_HEAP_SEGMENT_MAP] +
				      fields[HOTSPOT_SPACE_LOW]);
	heap->shift = read_int(address + fields[HOTSPOT_HEAP_SEGMENT_SHIFT]);
}

/* While the JVM starts, or a page is absent, what it finds serves for one frame only. */
int hotspot_read_layout(void)
{
	const struct stepper_state *state = stepper_state(0);
	struct layout *layout = state ? layout_of(state) : 0;
	__u64 heaps, data, queue, values[2], *fields;
	bool is_whole = true;
	__u32 count, i;

	if (!layout)
		return false;
	fields = layout->fields;
	layout->process = 0;
	layout->method_name = 0;
	for (i = 0; i < HOTSPOT_NR_ENTRIES; i++) {
		if (!read_user(values, sizeof(values), state->base + state->runtime.position +
			       state->runtime.details[i] * HOTSPOT_ENTRY_BYTES + HOTSPOT_ENTRY_OFFSET))
			return false;
		fields[i] = values[0] + values[1];
	}
	heaps = read_word(fields[HOTSPOT_HEAPS]);
	count = read_int(heaps + fields[HOTSPOT_ARRAY_LENGTH]);
	data = read_word(heaps + fields[HOTSPOT_ARRAY_DATA]);
	for (i = 0; i < MAX_HEAPS; i++) {
		struct heap *heap = &layout->heaps[i];

		read_heap(fields, i < count ? read_word(data + i * WORD) : 0, heap);
		is_whole &= i >= count || (heap->low && heap->high && heap->segment_map && heap->shift);
	}
	queue = read_word(fields[HOTSPOT_INTERPRETER]);
	layout->interpreter = read_word(queue + fields[HOTSPOT_QUEUE_BUFFER]);
	layout->interpreter_end = layout->interpreter + read_int(queue + fields[HOTSPOT_QUEUE_LIMIT]);
	layout->call_stub_return = read_word(fields[HOTSPOT_CALL_STUB_RETURN]);
	layout->base = state->base;
	if (is_whole && count && layout->interpreter && layout->call_stub_return &&
	    layout->interpreter_end > layout->interpreter)
		layout->process = state->process;
	return true;
}

/* Linux 5.10 allows no variable index into the stack, so the bytes come as two words. */
static __always_inline __u8 byte_of(__u64 low, __u64 high, __u64 index)
{
	return (index < WORD ? low : high) >> index % WORD * 8;
}

/*
 * Gives how far to go back, or -1. With IS_LAST_HOP, the same read has shown that the block
 * starts there. Inlined, it would be verified again for each hop.
 */
__noinline int hotspot_hop(__u64 segment, __u64 segment_map)
{
	__u64 words[2], index = segment < sizeof(words) ? segment : sizeof(words) - 1;
	__u8 distance;

	if (!read_user(words, sizeof(words), segment_map + segment - index))
		return -1;
	distance = byte_of(words[0], words[1], index);
	if (distance == FREE_SEGMENT)
		return -1;
	if (distance > index || byte_of(words[0], words[1], index - distance))
		return distance;
	return distance | IS_LAST_HOP;
}

/* Gives the number of the block's first segment, or -1. */
__s64 hotspot_find_block(__u64 segment, __u64 segment_map)
{
	int hops, hop;

	for (hops = 0; hops < MAX_HOPS; hops++) {
		hop = hotspot_hop(segment, segment_map);
		if (hop < 0)
			break;
		segment -= (__u8)hop;
		if (hop & IS_LAST_HOP)
			return segment;
	}
	return -1;
}

/* The field is in the low bits. None crosses a word, and BPF would load a misaligned one by bytes. */
static __always_inline __u64 header_word(const struct layout *layout, __u64 offset)
{
	return layout->header[offset % HEADER_BYTES / WORD] >> offset % WORD * 8;
}

static __always_inline int kind_by_name(struct layout *layout, __u64 address)
{
	__u64 name;

	if (address && address == layout->method_name)
		return CODE_METHOD;
	name = read_word(address);
	if (name == NAME("nmethod")) {
		layout->method_name = address;
		return CODE_METHOD;
	}
	if (name == NAME("native nmethod"))
		return CODE_WRAPPER;
	if (name == NAME("I2C/C2I adapters"))
		return CODE_ADAPTER;
	if (name == NAME("vtable chunks") ||
	    name == NAME("MethodHandles adapters") || name == NAME("InlineCacheBuffer") ||
	    name == NAME("resolve_") || name == NAME("wrong_method") || name == NAME("ic_miss_stub"))
		return CODE_DISPATCHER;
	/* The name's page can be absent. A stub's steps assume the least. */
	return CODE_STUB;
}

static __always_inline int read_blob(const struct stepper_state *state, struct layout *layout,
				     __u64 block, struct hotspot_code *code)
{
	__u64 start = state->runtime.details[HOTSPOT_BLOCK_BYTES], blob = block + start, low;
	const __u64 *fields = layout->fields;

	if (!read_user(layout->header, HEADER_BYTES, block) ||
	    !(__u8)header_word(layout, fields[HOTSPOT_BLOCK_USED]))
		return CODE_UNKNOWN;
	low = header_word(layout, start + fields[HOTSPOT_BLOB_CODE]);
	code->low = state->runtime.version >= HOTSPOT_CODE_IS_OFFSET ? blob + (__u32)low : low;
	code->high = blob + (__u32)header_word(layout, start + fields[HOTSPOT_BLOB_SIZE]);
	code->frame_complete =
		code->low + (__s16)header_word(layout, start + fields[HOTSPOT_BLOB_FRAME_COMPLETE]);
	code->frame_bytes =
		(__s64)(__s32)header_word(layout, start + fields[HOTSPOT_BLOB_FRAME_SIZE]) * WORD;
	if (state->frame.pc < code->low || state->frame.pc > code->high)
		return CODE_UNKNOWN;
	return kind_by_name(layout, header_word(layout, start + fields[HOTSPOT_BLOB_NAME]));
}

int hotspot_find_code(void)
{
	const struct stepper_state *state = stepper_state(0);
	struct layout *layout = state ? layout_of(state) : 0;
	struct hotspot_code *code = hotspot_code(0);
	__u64 address, shift;
	__s64 segment;
	int i;

	if (!layout || !code)
		return CODE_UNKNOWN;
	if ((layout->process != state->process || layout->base != state->base) &&
	    !hotspot_read_layout())
		return CODE_UNKNOWN;
	code->interpreter = layout->interpreter;
	code->interpreter_end = layout->interpreter_end;
	code->call_stub_return = layout->call_stub_return;

	address = state->frame.pc - !state->is_interrupted;
	if (address >= layout->interpreter && address < layout->interpreter_end)
		return CODE_INTERPRETER;
	if (state->frame.pc == layout->call_stub_return)
		return CODE_CALL_STUB;
	for (i = 0; i < MAX_HEAPS; i++) {
		const struct heap *heap = &layout->heaps[i];

		if (address < heap->low || address >= heap->high)
			continue;
		shift = heap->shift % 64;
		segment = hotspot_find_block((address - heap->low) >> shift, heap->segment_map);
		if (segment >= 0)
			return read_blob(state, layout, heap->low + (segment << shift), code);
	}
	return CODE_UNKNOWN;
}
