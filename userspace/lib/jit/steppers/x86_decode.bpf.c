// SPDX-License-Identifier: GPL-2.0-or-later
/* The length and the operands of an x86-64 instruction. */
#include "x86_run.h"

#define REX_B	0x1
#define REX_X	0x2
#define REX_R	0x4
#define REX_W	0x8

#define MAP_0F		0x100
#define MAP_0F38	0x200
#define MAP_0F3A	0x300

#define MAX_PREFIXES 5

/* Sets of opcodes, each as four words. */
#define IS_PREFIX(opcode) \
	has(opcode, 0x4040404000000000, 0x000000f000000000, 0, 0x000d000000000000)
#define HAS_MODRM(opcode) \
	has(opcode, 0x0f0f0f0f0f0f0f0f, 0x00000a0800000000, 0x000000000000ffff, 0xc0c00000ff0f00c3)
#define HAS_BYTE(opcode) \
	has(opcode, 0x1010101010101010, 0xffff0c0000000000, 0x00ff010000000009, 0x0000080f00000043)
#define HAS_LONG(opcode) \
	has(opcode, 0x2020202020202020, 0x0000030000000000, 0xff00020000000002, 0x0000030000000080)
#define IS_BARE(opcode) \
	has(opcode, 0, 0x00000000ffff0000, 0x0000fcf0fbff0000, 0x3f3000000000120c)
#define IS_BARE_0F(opcode) \
	has(opcode, 0x0002000000000820, 0x0080000000000000, 0x000000040000ffff, 0x000000000000ff00)
#define HAS_BYTE_0F(opcode) \
	has(opcode, 0, 0x000f000000000000, 0x0400101000000000, 0x0000000000000074)

static __always_inline bool has(__u32 opcode, __u64 first, __u64 second, __u64 third, __u64 fourth)
{
	__u64 word = opcode & 0x80 ? (opcode & 0x40 ? fourth : third) :
				     (opcode & 0x40 ? second : first);

	return word >> (opcode & 0x3f) & 1;
}

/* The byte at the instruction's present length, which then grows. */
static __always_inline __u8 take(struct x86_run *run)
{
	__u64 at = run->pc % X86_WINDOW_BYTES + run->instruction.length++ % X86_MAX_BYTES;

	return run->window[at];
}

static __always_inline __s64 take_signed(struct x86_run *run, __u32 size)
{
	__u64 at = run->pc % X86_WINDOW_BYTES + run->instruction.length % X86_MAX_BYTES;
	__s64 value;

	__builtin_memcpy(&value, &run->window[at], sizeof(value));
	run->instruction.length += size;
	return size == 1 ? (__s8)value : size == WORD ? value : size ? (__s32)value : 0;
}

int x86_read_operands(__u32 rex)
{
	struct x86_run *run = x86_state(0);
	__u32 modrm, mode, base, sib;

	if (!run)
		return false;
	modrm = take(run);
	mode = modrm >> 6;
	base = modrm & 7;
	run->instruction.reg = (modrm >> 3 & 7) | (rex & REX_R) << 1;
	run->instruction.is_memory = mode != 3;
	run->instruction.is_simple = true;
	if (mode != 3 && base == RSP) {
		sib = take(run);
		base = sib & 7;
		run->instruction.is_simple = (sib >> 3 & 7) == RSP && !(rex & REX_X);
	}
	run->instruction.rm = base | (rex & REX_B) << 3;
	if (!mode && base == RBP) {
		run->instruction.is_simple = false;
		run->instruction.is_relative = (modrm & 7) == RBP;
		run->instruction.rm = RAX;
		mode = 2;
	}
	run->instruction.displacement = take_signed(run, mode == 1 ? 1 : mode == 2 ? 4 : 0);
	return true;
}

/* Of vector instructions and the like, only the length and the base register matter. */
int x86_decode_escaped(__u32 first, __u32 rex)
{
	struct x86_run *run = x86_state(0);
	__u32 map = MAP_0F, opcode;

	if (!run)
		return false;
	opcode = take(run);
	if (first == 0xc4 || first == 0x62) {
		map = (opcode & 7) << 8;
		rex = ~opcode >> 5 & (REX_B | REX_X);
		run->instruction.length += first == 0x62 ? 2 : 1;
		opcode = take(run);
	} else if (first == 0xc5) {
		opcode = take(run);
	} else if (opcode == 0x38 || opcode == 0x3a) {
		map = opcode == 0x38 ? MAP_0F38 : MAP_0F3A;
		opcode = take(run);
	}
	if (!map)
		return false;
	run->instruction.opcode = map | opcode;
	if (map != MAP_0F || !IS_BARE_0F(opcode))
		x86_read_operands(rex);
	if (map == MAP_0F && (opcode & 0xf0) == 0x80)
		run->instruction.immediate = take_signed(run, 4);
	else if (map == MAP_0F3A || (map == MAP_0F && HAS_BYTE_0F(opcode)))
		run->instruction.length++;
	return true;
}

int x86_decode_plain(__u32 opcode, __u32 rex, __u32 long_bytes)
{
	struct x86_run *run = x86_state(0);
	__u32 size = HAS_BYTE(opcode) ? 1 : HAS_LONG(opcode) ? long_bytes : 0;

	if (!run)
		return false;
	run->instruction.opcode = opcode;
	run->instruction.is_wide = (rex & REX_W) >> 3;
	run->instruction.rm = (opcode & 7) | (rex & REX_B) << 3;
	if (HAS_MODRM(opcode))
		x86_read_operands(rex);
	else if ((opcode & 0xfc) == 0xa0)
		size = WORD;
	else if (!size && !IS_BARE(opcode))
		return false;
	if ((opcode | 1) == 0xf7 && !(run->instruction.reg & 6))
		size = opcode == 0xf6 ? 1 : long_bytes;
	else if ((opcode & 0xf8) == 0xb8 && (rex & REX_W))
		size = WORD;
	run->instruction.immediate = take_signed(run, size);
	return true;
}

/* The bytes after the window can be in a page that is absent. */
static __always_inline bool fill_window(struct x86_run *run)
{
	__u64 address = run->pc - run->pc % X86_WINDOW_BYTES;

	if (address == run->window_address)
		return true;
	run->window_address = address;
	return read_user(run->window, X86_WINDOW_BYTES + X86_MAX_BYTES, address) ||
	       read_user(run->window, X86_WINDOW_BYTES, address);
}

int x86_decode(void)
{
	struct x86_run *run = x86_state(0);
	__u32 byte, rex = 0, long_bytes = 4;
	int i;

	if (!run || !fill_window(run))
		return false;
	run->instruction = (struct x86_instruction){};
	byte = take(run);
	for (i = 0; i < MAX_PREFIXES && IS_PREFIX(byte); i++) {
		long_bytes = byte == 0x66 ? 2 : long_bytes;
		byte = take(run);
	}
	if ((byte & 0xf0) == 0x40) {
		rex = byte;
		byte = take(run);
	}
	if (byte == 0x0f || byte == 0x62 || (byte | 1) == 0xc5)
		return x86_decode_escaped(byte, rex);
	return x86_decode_plain(byte, rex, rex & REX_W ? 4 : long_bytes);
}

__u64 x86_callee_before(__u64 address)
{
	const __u32 call_bytes = 5;
	__u64 words[2], near;
	__u32 length;

	if (!read_user(words, sizeof(words), address - sizeof(words)))
		return 0;
	near = words[1];
	/* movabs $target, %r10; call *%r10 */
	if (near >> 40 == 0xd2ff41 && (words[0] >> 24 & 0xffff) == 0xba49)
		return words[0] >> 40 | (near & 0xffffffffff) << 24;
	if ((__u8)(near >> 8 * (WORD - call_bytes)) == 0xe8)
		return address + (__s32)(near >> 32);
	/* Through a register or through memory. The bytes after the opcode give its length. */
	for (length = 2; length < WORD; length++) {
		__u8 opcode = near >> 8 * (WORD - length), modrm = near >> 8 * (WORD - length + 1);
		__u32 mode = modrm >> 6, has_sib = mode != 3 && (modrm & 7) == RSP;
		bool is_far = mode == 2 || (modrm & 0xc7) == RBP;

		if (opcode == 0xff && (modrm & 0x38) == 0x10 &&
		    length == 2 + has_sib + (is_far ? 4 : mode == 1))
			return 1;
	}
	return 0;
}
