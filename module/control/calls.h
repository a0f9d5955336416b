/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The device's calls that take an argument. include/sframe/uapi.h describes them. */
#ifndef SFU_CALLS_H
#define SFU_CALLS_H

#include <linux/types.h>

/* Gives -ENOTTY for a call that it does not know. */
long sfu_call(unsigned int command, void __user *argument);

#endif /* SFU_CALLS_H */
