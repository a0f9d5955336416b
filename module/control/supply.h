/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The control device's calls that hand a file to user space, and take a table back. */
#ifndef SFU_SUPPLY_H
#define SFU_SUPPLY_H

#include "control/request.h"

long sfu_supply_attach(struct sfu_client *client);
long sfu_supply_next_request(struct sfu_client *client, struct sframe_request __user *user,
			     bool lend);
long sfu_supply_request_at(struct sfu_client *client, struct sframe_request __user *user);
long sfu_supply_table(struct sfu_client *client, struct sframe_supply __user *user);

#endif /* SFU_SUPPLY_H */
