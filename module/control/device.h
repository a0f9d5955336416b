/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef SFU_DEVICE_H
#define SFU_DEVICE_H

int sfu_device_init(void);
void sfu_device_exit(void);

#endif /* SFU_DEVICE_H */
