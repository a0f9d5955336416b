/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef SFU_CONTROL_H
#define SFU_CONTROL_H

int sfu_control_init(void);
void sfu_control_exit(void);

#endif /* SFU_CONTROL_H */
