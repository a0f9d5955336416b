/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the known file for an origin, or makes one. */
#ifndef SFU_RECOGNISE_H
#define SFU_RECOGNISE_H

#include "files/file.h"

/* These sleep for as long as the file system does. This one returns what sfu_load() does. */
struct sfu_file *sfu_recognise(const struct sfu_origin *origin, kuid_t uid);

/* Rules follow from code, so a table stays right while this digest stays the same. */
int sfu_digest_code(const struct sfu_origin *origin, const struct sfu_file *file, u64 *digest);

#endif /* SFU_RECOGNISE_H */
