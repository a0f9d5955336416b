/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The table that "sframe-lint --fix" adds to a file. No segment loads it.
 *
 * It is an SFrame V3 table, encoded for address zero, which may have extended
 * rows. A footer follows it. The two fill the section named below, or they end
 * a file that has no section headers. All fields are little-endian.
 */
#ifndef SFRAME_UNLOADED_H
#define SFRAME_UNLOADED_H

#include <sframe/format.h>

#define SFRAME_UNLOADED_SECTION	".sframe_unwind"
#define SFRAME_UNLOADED_MAGIC	"SFUNWIND"
#define SFRAME_UNLOADED_VERSION	2	/* 1 lacks the extensions from SFRAME_EXT_CFA_SIZE on */
#define SFRAME_NR_EXCERPTS	4

#pragma pack(push, 1)

/* A few bytes of the code for which the table was made. */
struct sframe_excerpt {
	__u64 address;
	__u8 size;
	__u8 bytes[23];
} SFRAME_PACKED;

/*
 * The module compares only the excerpts, since it must not read all the code of
 * each file that is mapped. The tools check the CRC too. That is zlib's CRC-32
 * of each executable section in order of address: its address, as eight bytes,
 * and then its contents. Without such sections, it is of the executable segments.
 */
struct sframe_footer {
	struct sframe_excerpt excerpts[SFRAME_NR_EXCERPTS];
	__u32 code_crc;
	__u32 table_size;
	__u64 version;
	char magic[8];
} SFRAME_PACKED;

#pragma pack(pop)

static_assert(sizeof(struct sframe_excerpt) == 32, "excerpt size");
static_assert(sizeof(struct sframe_footer) == 152, "footer size");

#endif /* SFRAME_UNLOADED_H */
