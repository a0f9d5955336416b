/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Requests to user space for tables, from the daemon's queue to their answers. */
#ifndef SFU_REQUEST_H
#define SFU_REQUEST_H

#include <linux/path.h>
#include <linux/poll.h>

#include "control/loan.h"
#include "files/file.h"

/* One open of the control device. */
struct sfu_client;

/* It belongs to whoever has taken it off its list, but only request.c writes the first part. */
struct sfu_request {
	struct list_head node;
	struct sfu_file *file;
	struct sfu_loan *loan;	/* NULL for the vDSO, and once the client has opened the file */
	struct path path;	/* what the client has opened, if anything */
	const struct inode *inode;	/* the one that was mapped; compared only */
	kuid_t uid;		/* who is charged for the table */
	bool for_daemon;	/* its end decides the state of the file's ask */
	u64 cookie;

	bool keep;		/* root named the file */
	bool has_digest;
	u64 digest;
};

/*
 * Queues a request if a daemon is attached and has not been asked yet. If there
 * is no room, it sets @missed before any search for missed files can begin.
 */
void sfu_request_offer(struct sfu_file *file, struct file *open_file, kuid_t uid,
		       bool just_mapped, int *missed);

struct sfu_request *sfu_request_create(struct sfu_file *file, kuid_t uid);
/* The client gets a descriptor of its own for the path of @open_file. That ends any loan. */
void sfu_request_set_opened(struct sfu_request *request, const struct file *open_file);
/* Why its loan has lapsed, or SFRAME_ERR_OK. If it has, the next mapping makes a new request. */
enum sframe_error sfu_request_check_loan(struct sfu_request *request);
/* After the charged user's limit refused the table: charges another who waits for it, if any. */
bool sfu_request_next_payer(struct sfu_request *request);
/* Frees a request that is on no list. @outcome decides whether it is made again. */
void sfu_request_finish(struct sfu_request *request, enum sfu_ask_state outcome);

struct sfu_client *sfu_request_open_client(void);
/* Ends its requests, and frees it. */
void sfu_request_close_client(struct sfu_client *client);

/* From then on, files that earlier daemons left without a table are asked about again. */
int sfu_request_attach(struct sfu_client *client);
bool sfu_request_has_daemon(void);
__poll_t sfu_request_poll(struct sfu_client *client, struct file *device, poll_table *wait);
/* Sets @missed when it is time to look again for the files that found no room. */
struct sfu_request *sfu_request_next(struct sfu_client *client, bool *missed);

/* A request waits with its client until it is claimed by its cookie. */
void sfu_request_park(struct sfu_client *client, struct sfu_request *request);
struct sfu_request *sfu_request_claim(struct sfu_client *client, u64 cookie);

void sfu_request_status(struct sframe_status *status);

#endif /* SFU_REQUEST_H */
