/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Requests to user space for tables, from the daemon's queue to their answers. */
#ifndef SFU_REQUEST_H
#define SFU_REQUEST_H

#include <linux/path.h>
#include <linux/poll.h>

#include "object.h"

/* One open of the control device. */
struct sfu_client {
	struct list_head taken;
};

struct sfu_request {
	struct list_head node;
	struct sfu_object *object;
	/* Empty for the vDSO. Not the open file, which could hold a lock or a write count. */
	struct path path;
	const struct inode *inode;	/* the one that was mapped; compared only */
	kuid_t uid;		/* who is charged for the table */
	bool for_daemon;
	u64 cookie;
};

/*
 * Queues a request if a daemon is attached and has not been asked yet. If there
 * is no room, it sets @missed before any search for missed files can begin.
 */
void sfu_request_offer(struct sfu_object *object, struct file *file, kuid_t uid, bool just_mapped,
		       int *missed);

struct sfu_request *sfu_request_create(struct sfu_object *object, struct file *file, kuid_t uid);
/* Frees a request that is on no list. @outcome decides whether it is made again. */
void sfu_request_finish(struct sfu_request *request, enum sfu_request_state outcome);

/* From then on, files that earlier daemons left without a table are asked about again. */
int sfu_request_attach(struct sfu_client *client);
__poll_t sfu_request_poll(struct sfu_client *client, struct file *file, poll_table *wait);
/* Sets @missed when it is time to look again for the files that found no room. */
struct sfu_request *sfu_request_next(struct sfu_client *client, bool *missed);

/* A request waits with its client until it is claimed by its cookie. */
void sfu_request_park(struct sfu_client *client, struct sfu_request *request);
struct sfu_request *sfu_request_claim(struct sfu_client *client, u64 cookie);
void sfu_request_close_client(struct sfu_client *client);

void sfu_request_status(struct sframe_status *status);

#endif /* SFU_REQUEST_H */
