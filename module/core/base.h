/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The little that the core needs from the kernel, or from libc in its place. */
#ifndef SFRAME_CORE_BASE_H
#define SFRAME_CORE_BASE_H

#ifdef __KERNEL__
#include <linux/compiler.h>
#include <linux/kernel.h>
#include <linux/limits.h>
#include <linux/nospec.h>
#include <linux/string.h>
#include <linux/types.h>

#define sframe_index_nospec(index, size) array_index_nospec(index, size)
#else
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int8_t s8;
typedef int16_t s16;
typedef int32_t s32;
typedef int64_t s64;

static inline u64 sframe_index_nospec(u64 index, u64 size)
{
	(void)size;
	return index;
}

#define U8_MAX		UINT8_MAX
#define U16_MAX		UINT16_MAX
#define U32_MAX		UINT32_MAX

#define likely(x)	__builtin_expect(!!(x), 1)
#define unlikely(x)	__builtin_expect(!!(x), 0)

#ifndef __cplusplus
#define noinline	__attribute_noinline__
#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#endif
#endif /* __KERNEL__ */

#include <sframe/codes.h>
#include <sframe/format.h>

#define SFRAME_HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

struct sframe_refusal {
	enum sframe_error error;
	u64 offset;
};

/* Returns false, so that a check can end with "return sframe_refuse(...)". */
static inline bool sframe_refuse(struct sframe_refusal *refusal, enum sframe_error error, u64 offset)
{
	refusal->error = error;
	refusal->offset = offset;
	return false;
}

static inline bool sframe_error_is_transient(enum sframe_error error)
{
	return error >= SFRAME_FIRST_TRANSIENT_ERROR && error < SFRAME_FIRST_TABLE_ERROR;
}

/* Whether @length bytes at @offset lie within @size bytes. No value can overflow it. */
static inline bool sframe_fits(u64 offset, u64 length, u64 size)
{
	return offset <= size && length <= size - offset;
}

static inline u16 sframe_get16(bool swap, u16 value)
{
	return swap ? __builtin_bswap16(value) : value;
}

static inline u32 sframe_get32(bool swap, u32 value)
{
	return swap ? __builtin_bswap32(value) : value;
}

static inline u64 sframe_get64(bool swap, u64 value)
{
	return swap ? __builtin_bswap64(value) : value;
}

#endif /* SFRAME_CORE_BASE_H */
