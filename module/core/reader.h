/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How the core reads a file. */
#ifndef SFRAME_CORE_READER_H
#define SFRAME_CORE_READER_H

#include "base.h"

struct sframe_reader {
	/* Reads all @length bytes or fails. Requests stay within @size. */
	bool (*read)(struct sframe_reader *reader, u64 offset, void *buffer, size_t length);
	u64 size;
};

static inline bool sframe_read_at(struct sframe_reader *reader, u64 offset, void *buffer,
				  size_t length, struct sframe_refusal *refusal)
{
	return reader->read(reader, offset, buffer, length) ||
	       sframe_refuse(refusal, SFRAME_ERR_READ, offset);
}

#endif /* SFRAME_CORE_READER_H */
