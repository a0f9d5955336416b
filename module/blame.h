/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Says why a stack is not exact. All tools get their account of a stack from here. */
#ifndef SFU_BLAME_H
#define SFU_BLAME_H

#include "core/walk.h"
#include "files/file.h"

/* For a walk that has ended, in its context. It sets @file to the one at fault, or NULL. */
enum sframe_blame sfu_blame(const struct sframe_walk *walk, enum sframe_end end,
			    struct sfu_file **file);

#endif /* SFU_BLAME_H */
