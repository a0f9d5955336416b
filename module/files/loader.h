/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs the core on a file's own table, or on one that root supplies. */
#ifndef SFU_LOADER_H
#define SFU_LOADER_H

#include "files/file.h"

struct sfu_file *sfu_load(const struct sfu_origin *origin, kuid_t uid);

/* The verdict goes into @supply. The only error is -EFAULT. */
int sfu_load_supplied(struct sfu_file *file, struct sframe_supply *supply, kuid_t uid);

#endif /* SFU_LOADER_H */
