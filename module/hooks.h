/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef SFU_HOOKS_H
#define SFU_HOOKS_H

int sfu_hooks_init(void);
void sfu_hooks_exit(void);

#endif /* SFU_HOOKS_H */
