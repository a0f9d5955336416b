/* SPDX-License-Identifier: GPL-2.0-or-later */
/* To a mapping list, a file is only a count of references. */
#ifndef SFU_SHIM_FILE_H
#define SFU_SHIM_FILE_H

struct sfu_file {
	int refs;
};

static inline void sfu_file_get(struct sfu_file *file)
{
	file->refs++;
}

static inline void sfu_file_put(struct sfu_file *file)
{
	file->refs--;
}

#endif /* SFU_SHIM_FILE_H */
