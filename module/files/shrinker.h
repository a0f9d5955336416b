/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Gives unused tables back when the system is short of memory. */
#ifndef SFU_SHRINKER_H
#define SFU_SHRINKER_H

int sfu_shrinker_init(void);
void sfu_shrinker_exit(void);

#endif /* SFU_SHRINKER_H */
