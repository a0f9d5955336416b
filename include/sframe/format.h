/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * SFrame versions 1 to 3 as they lie in a file: a header, an array of function
 * entries (FDEs), and an area of variable-length rows (FREs). Fields have the
 * target's byte order and no alignment.
 */
#ifndef SFRAME_FORMAT_H
#define SFRAME_FORMAT_H

#include <linux/types.h>
#ifdef __KERNEL__
#include <linux/build_bug.h>
#include <linux/stddef.h>
#define SFRAME_PACKED __packed
#else
#include <assert.h>
#include <stddef.h>
#define SFRAME_PACKED	/* user space has no __packed, and relies on the pragma below */
#endif

#define SFRAME_SEGMENT_TYPE	0x6474e554	/* PT_GNU_SFRAME */
#define SFRAME_SECTION_TYPE	0x6ffffff4	/* SHT_GNU_SFRAME */
#define SFRAME_MAGIC		0xdee2

#define SFRAME_V1		1
#define SFRAME_V2		2
#define SFRAME_V3		3

#define SFRAME_F_SORTED		0x1
#define SFRAME_F_FRAME_POINTER	0x2	/* V1 and V2 */
#define SFRAME_F_START_PCREL	0x4	/* V2 and V3: a start counts from its own field */

#define SFRAME_ABI_AARCH64_BE	1
#define SFRAME_ABI_AARCH64_LE	2
#define SFRAME_ABI_AMD64	3

/* DWARF register numbers */
#define SFRAME_AMD64_BX		3
#define SFRAME_AMD64_FP		6
#define SFRAME_AMD64_SP		7
#define SFRAME_AMD64_RA		16
#define SFRAME_AARCH64_FP	29
#define SFRAME_AARCH64_RA	30
#define SFRAME_AARCH64_SP	31
#define SFRAME_AARCH64_PC	32

#define SFRAME_AMD64_FIXED_RA	(-8)

#pragma pack(push, 1)

struct sframe_header {
	__u16 magic;
	__u8 version;
	__u8 flags;
	__u8 abi;
	__s8 fixed_fp;
	__s8 fixed_ra;
	__u8 aux_len;
	__u32 num_fdes;
	__u32 num_fres;
	__u32 fre_len;
	__u32 fde_off;		/* both offsets count from the end of the auxiliary bytes */
	__u32 fre_off;
} SFRAME_PACKED;

struct sframe_fde_v1 {
	__s32 start;
	__u32 size;
	__u32 data_off;
	__u32 num_fres;
	__u8 info;
} SFRAME_PACKED;

struct sframe_fde_v2 {
	struct sframe_fde_v1 v1;
	__u8 rep_size;
	__u16 padding;
} SFRAME_PACKED;

struct sframe_fde_v3 {
	__s64 start;
	__u32 size;
	__u32 data_off;		/* of a struct sframe_attr_v3, which the rows follow */
} SFRAME_PACKED;

struct sframe_attr_v3 {
	__u16 num_fres;
	__u8 info;
	__u8 info2;
	__u8 rep_size;
} SFRAME_PACKED;

#pragma pack(pop)

/* A function's info byte. Widths are 1 << code bytes. */
#define SFRAME_FDE_WIDTH_MASK	0x0f
#define SFRAME_FDE_PCMASK	0x10	/* the rows repeat every rep_size bytes */
#define SFRAME_FDE_KEY_B	0x20
#define SFRAME_FDE_SIGNAL	0x80	/* V3 */
#define SFRAME_MAX_WIDTH_CODE	2
#define SFRAME_V1_REP_SIZE	16	/* not stored; every V1 PLT stub has this size */

/* A V3 function's info2 byte */
#define SFRAME_FDE_TYPE_MASK	0x1f
#define SFRAME_FDE_DEFAULT	0
#define SFRAME_FDE_FLEXIBLE	1
#define SFRAME_FDE_EXTENDED	31	/* ours; see below */

/* A row is a start offset, this info byte, and its data words. */
#define SFRAME_FRE_BASE_SP	0x01
#define SFRAME_FRE_COUNT_SHIFT	1
#define SFRAME_FRE_COUNT_MASK	0x0f
#define SFRAME_FRE_WIDTH_SHIFT	5
#define SFRAME_FRE_WIDTH_MASK	0x03
#define SFRAME_FRE_RA_SIGNED	0x80
#define SFRAME_FRE_MIN_SIZE	2

/*
 * A flexible row has rules for the CFA, RA and FP, in that order. Each is a
 * control word and an offset, or a lone zero for the default rule.
 */
#define SFRAME_FLEX_REGISTER	0x1	/* the base is a register, not the CFA */
#define SFRAME_FLEX_DEREF	0x2
#define SFRAME_FLEX_REG_SHIFT	3

/*
 * An extended row says what V3 cannot. It is valid only in a supplied table and
 * in an unloaded one, never in .sframe. It is a flexible row with all three
 * rules present, followed by pairs of a tag and a value.
 */
#define SFRAME_EXT_CFA_ADDEND	1	/* added to the CFA last; fits 16 bits, signed */
#define SFRAME_EXT_CFA_INDEX	2	/* register << 2 | log2(scale), added to the base */
#define SFRAME_EXT_ANCHOR	3	/* rbx, or LR, is saved at CFA + value; 0: unchanged */
#define SFRAME_EXT_BX		SFRAME_EXT_ANCHOR	/* only unloaded tables of version 1 have it */
#define SFRAME_EXT_AFTER_CLONE	4	/* outermost if the system call gave 0; the value is 0 */
#define SFRAME_EXT_CFA_HOP	5	/* CFA = [CFA + value], before the addend; at most twice */
#define SFRAME_EXT_CFA_DEPTH	6	/* after the hops, [SP + value] is subtracted */
#define SFRAME_EXT_CFA_SIZE	7	/* or it is added */
#define SFRAME_EXT_CONTEXT	8	/* or places count from the last hop's address + value */
#define SFRAME_EXT_JUMPS	9	/* the RA is where a jump is going; the value is 0 */

/*
 * In the same tables, the top bits of info2 can say that a function was checked
 * against its code. If they are 1, it changes no callee-saved register. If they
 * are more, that many bytes and one further come before its rows, and say where
 * it saves those: a 16-bit distance, and then four bits for each register, the
 * low ones first. Bytes that are left out are zero.
 */
#define SFRAME_FDE_SAVES_SHIFT	5
#define SFRAME_SAVES_MAX_SLOTS	12
#define SFRAME_SAVES_AT_CALLS	0x8000	/* in the distance: the prologue fills slots late */
#define SFRAME_SLOT_BITS	4
#define SFRAME_SLOT_BYTES	8	/* the unit of the distance and of each slot */
#define SFRAME_SLOT_UNCHANGED	0
#define SFRAME_SLOT_LOST	15	/* any other is at CFA - distance - slot */

static_assert(sizeof(struct sframe_header) == 28, "header size");
static_assert(offsetof(struct sframe_header, abi) == 4, "header layout");
static_assert(offsetof(struct sframe_header, num_fdes) == 8, "header layout");
static_assert(offsetof(struct sframe_header, fre_off) == 24, "header layout");
static_assert(sizeof(struct sframe_fde_v1) == 17, "V1 entry size");
static_assert(offsetof(struct sframe_fde_v1, info) == 16, "V1 entry layout");
static_assert(sizeof(struct sframe_fde_v2) == 20, "V2 entry size");
static_assert(offsetof(struct sframe_fde_v2, rep_size) == 17, "V2 entry layout");
static_assert(sizeof(struct sframe_fde_v3) == 16, "V3 entry size");
static_assert(offsetof(struct sframe_fde_v3, data_off) == 12, "V3 entry layout");
static_assert(sizeof(struct sframe_attr_v3) == 5, "V3 attribute size");
static_assert(offsetof(struct sframe_attr_v3, rep_size) == 4, "V3 attribute layout");

#endif /* SFRAME_FORMAT_H */
