/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All that mm/ uses of files/. A test defines the functions. */
#ifndef SFU_SHIM_KNOWN_H
#define SFU_SHIM_KNOWN_H

#include "shim.h"

struct sfu_file {
	int refs;
};

enum sfu_patience {
	SFU_READ_SMALL,
	SFU_READ_ALL,
};

static inline struct sfu_file *sfu_file_get(struct sfu_file *file)
{
	file->refs++;
	return file;
}

static inline void sfu_file_put(struct sfu_file *file)
{
	file->refs--;
}

static inline bool sfu_file_has_runtime(const struct sfu_file *file)
{
	(void)file;
	return false;
}

static inline void sfu_wait_for_answer(const struct sfu_file *file)
{
	(void)file;
}

static inline void sfu_put_open_file(struct file *open_file)
{
	open_file->refs--;
}

bool sfu_may_have_file(const struct vm_area_struct *vma);
struct sfu_file *sfu_recognise_at_once(const struct vm_area_struct *vma);
struct sfu_file *sfu_recognise(const struct vm_area_struct *vma, struct sfu_file *earlier, kuid_t uid);
void sfu_read_first_page(struct file *open_file);
bool sfu_load_is_needed(const struct sfu_file *file, const struct file *open_file);
bool sfu_load(struct sfu_file *file, struct file *open_file, kuid_t uid, enum sfu_patience patience);

#endif /* SFU_SHIM_KNOWN_H */
