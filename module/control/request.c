// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/mutex.h>
#include <linux/slab.h>

#include "control/request.h"

/* Each request keeps its file system from being unmounted. */
#define MAX_QUEUED		256
#define MAX_QUEUED_PER_USER	64
/* Requests taken between searches for those that found no room, if the queue stays busy. */
#define SEARCH_INTERVAL		64

struct sfu_client {
	struct list_head taken;
};

/* Guards the next five, the clients' lists and each file's ask. */
static DEFINE_MUTEX(request_lock);
static struct sfu_client *daemon;
static unsigned int daemon_number;
static LIST_HEAD(queue);
static unsigned int num_queued;
static unsigned int search_in;	/* 0: nothing was missed */

static DECLARE_WAIT_QUEUE_HEAD(queue_wait);
static atomic_t num_requests;
static atomic64_t last_cookie;

struct sfu_request *sfu_request_create(struct sfu_file *file, struct file *open_file, kuid_t uid)
{
	struct sfu_request *request = kzalloc(sizeof(*request), GFP_KERNEL | __GFP_NOWARN);

	if (!request)
		return NULL;
	sfu_file_get(file);
	request->file = file;
	request->uid = uid;
	request->cookie = atomic64_inc_return(&last_cookie);
	if (open_file) {
		request->path = open_file->f_path;
		path_get(&request->path);
		request->inode = file_inode(open_file);
	}
	atomic_inc(&num_requests);
	return request;
}

bool sfu_request_next_payer(struct sfu_request *request)
{
	/* Running out of payers ends the ask, after which another request can begin it again. */
	mutex_lock(&request_lock);
	if (request->for_daemon)
		request->for_daemon = sfu_ask_next_payer(&request->file->ask, &request->uid);
	mutex_unlock(&request_lock);
	return request->for_daemon;
}

void sfu_request_finish(struct sfu_request *request, enum sfu_ask_state outcome)
{
	struct sfu_file *file = request->file;

	mutex_lock(&request_lock);
	if (request->for_daemon || outcome == SFU_ANSWERED)
		sfu_ask_end(&file->ask, outcome);
	mutex_unlock(&request_lock);

	/* The last reference can wait for a file system that hangs, so no lock is held. */
	if (request->path.dentry)
		path_put(&request->path);
	sfu_file_put(file);
	kfree(request);
	atomic_dec(&num_requests);
}

static bool has_room_for(kuid_t uid)
{
	const struct sfu_request *request;
	unsigned int own = 0;

	lockdep_assert_held(&request_lock);
	list_for_each_entry(request, &queue, node)
		own += uid_eq(request->uid, uid);
	return num_queued < MAX_QUEUED && own < MAX_QUEUED_PER_USER;
}

static bool enqueue(struct sfu_file *file, struct file *open_file,
		    const struct sfu_sighting *sighting)
{
	struct sfu_request *request;

	lockdep_assert_held(&request_lock);
	if (!has_room_for(sighting->uid))
		return false;
	request = sfu_request_create(file, open_file, sighting->uid);
	if (!request)
		return false;
	request->for_daemon = true;
	sfu_ask_begin(&file->ask, sighting);
	list_add_tail(&request->node, &queue);
	num_queued++;
	wake_up_interruptible(&queue_wait);
	return true;
}

static enum sfu_ask_action action_for(const struct sfu_file *file, struct sfu_sighting *sighting)
{
	if (!sfu_request_has_daemon() || !sfu_file_code(file))
		return SFU_ASK_NOTHING;
	sighting->daemon = READ_ONCE(daemon_number);
	sighting->has_table = sfu_file_has_table(file);
	return sfu_ask_action(&file->ask, sighting);
}

/* After a copy-up the path leads to another inode, so no answer to a request would count. */
static bool path_leads_to_it(const struct file *open_file)
{
	return !open_file || d_real_inode(open_file->f_path.dentry) == file_inode(open_file);
}

void sfu_request_offer(struct sfu_file *file, struct file *open_file, kuid_t uid,
		       bool just_mapped, int *missed)
{
	struct sfu_sighting sighting = { .uid = uid, .just_mapped = just_mapped };
	enum sfu_ask_action action;
	bool can_ask;

	/* Each exec comes here, and nearly always has nothing to ask, so that takes no lock. */
	if (action_for(file, &sighting) == SFU_ASK_NOTHING)
		return;
	can_ask = path_leads_to_it(open_file);

	mutex_lock(&request_lock);
	action = action_for(file, &sighting);
	if (action == SFU_ASK_JOIN) {
		sfu_ask_join(&file->ask, uid);
	} else if (action == SFU_ASK_BEGIN && can_ask && !enqueue(file, open_file, &sighting)) {
		WRITE_ONCE(*missed, true);
		search_in = search_in ?: SEARCH_INTERVAL;
	}
	mutex_unlock(&request_lock);
}

bool sfu_request_has_daemon(void)
{
	return READ_ONCE(daemon);
}

int sfu_request_attach(struct sfu_client *client)
{
	int err = -EBUSY;

	mutex_lock(&request_lock);
	if (!daemon) {
		WRITE_ONCE(daemon, client);
		WRITE_ONCE(daemon_number, daemon_number + 1);
		search_in = 0;
		err = 0;
	}
	mutex_unlock(&request_lock);
	return err;
}

__poll_t sfu_request_poll(struct sfu_client *client, struct file *device, poll_table *wait)
{
	__poll_t events;

	poll_wait(device, &queue_wait, wait);
	mutex_lock(&request_lock);
	events = daemon == client && num_queued ? EPOLLIN | EPOLLRDNORM : 0;
	mutex_unlock(&request_lock);
	return events;
}

struct sfu_request *sfu_request_next(struct sfu_client *client, bool *missed)
{
	struct sfu_request *request;

	mutex_lock(&request_lock);
	if (daemon != client) {
		request = ERR_PTR(-EINVAL);
	} else if (!num_queued) {
		request = ERR_PTR(-EAGAIN);
	} else {
		request = list_first_entry(&queue, struct sfu_request, node);
		list_del(&request->node);
		num_queued--;
		*missed = search_in && (!--search_in || !num_queued);
		if (*missed)
			search_in = 0;
	}
	mutex_unlock(&request_lock);
	return request;
}

void sfu_request_park(struct sfu_client *client, struct sfu_request *request)
{
	mutex_lock(&request_lock);
	list_add_tail(&request->node, &client->taken);
	mutex_unlock(&request_lock);
}

struct sfu_request *sfu_request_claim(struct sfu_client *client, u64 cookie)
{
	struct sfu_request *request, *found = NULL;

	mutex_lock(&request_lock);
	list_for_each_entry(request, &client->taken, node) {
		if (request->cookie == cookie) {
			list_del(&request->node);
			found = request;
			break;
		}
	}
	mutex_unlock(&request_lock);
	return found;
}

struct sfu_client *sfu_request_open_client(void)
{
	struct sfu_client *client = kmalloc(sizeof(*client), GFP_KERNEL);

	if (client)
		INIT_LIST_HEAD(&client->taken);
	return client;
}

void sfu_request_close_client(struct sfu_client *client)
{
	struct sfu_request *request, *next;

	mutex_lock(&request_lock);
	if (daemon == client) {
		list_splice_tail_init(&queue, &client->taken);
		num_queued = 0;
		/* The next daemon can attach before these are freed, and must be asked for each. */
		list_for_each_entry(request, &client->taken, node) {
			if (request->for_daemon)
				sfu_ask_end(&request->file->ask, SFU_NOT_ASKED);
			request->for_daemon = false;
		}
		WRITE_ONCE(daemon, NULL);
	}
	mutex_unlock(&request_lock);

	list_for_each_entry_safe(request, next, &client->taken, node)
		sfu_request_finish(request, SFU_NOT_ASKED);
	kfree(client);
}

void sfu_request_status(struct sframe_status *status)
{
	status->pending_requests = atomic_read(&num_requests);
	if (sfu_request_has_daemon())
		status->flags |= SFRAME_STATUS_DAEMON;
}
