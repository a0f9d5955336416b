// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/mutex.h>
#include <linux/slab.h>

#include "request.h"

/* Each request keeps its file system from being unmounted. */
#define MAX_QUEUED		256
#define MAX_QUEUED_PER_USER	64
/* Requests taken between searches for those that found no room, if the queue stays busy. */
#define SEARCH_INTERVAL		64

/* Guards all below, the clients' lists and each object's request state. */
static DEFINE_MUTEX(request_lock);
static struct sfu_client *daemon;
static unsigned int daemon_number;
static LIST_HEAD(queue);
static unsigned int num_queued;
static unsigned int search_in;	/* 0: nothing was missed */

static DECLARE_WAIT_QUEUE_HEAD(queue_wait);
static atomic_t num_requests;
static atomic64_t last_cookie;

struct sfu_request *sfu_request_create(struct sfu_object *object, struct file *file, kuid_t uid)
{
	struct sfu_request *request = kzalloc(sizeof(*request), GFP_KERNEL | __GFP_NOWARN);

	if (!request)
		return NULL;
	sfu_object_get(object);
	request->object = object;
	request->uid = uid;
	request->cookie = atomic64_inc_return(&last_cookie);
	if (file) {
		request->path = file->f_path;
		path_get(&request->path);
		request->inode = file_inode(file);
	}
	atomic_inc(&num_requests);
	return request;
}

void sfu_request_finish(struct sfu_request *request, enum sfu_request_state outcome)
{
	struct sfu_object *object = request->object;

	mutex_lock(&request_lock);
	if (object->request != SFU_ANSWERED && (request->for_daemon || outcome == SFU_ANSWERED))
		WRITE_ONCE(object->request, outcome);
	mutex_unlock(&request_lock);

	/* This can be the last reference to a file on a file system that hangs. */
	if (request->path.dentry)
		path_put(&request->path);
	sfu_object_put(object);
	kfree(request);
	atomic_dec(&num_requests);
}

/* Only a new mapping repeats a failure, or a full queue and rescans could feed each other. */
static bool should_ask(const struct sfu_object *object, bool just_mapped)
{
	enum sfu_request_state state = READ_ONCE(object->request);

	if (!READ_ONCE(daemon) || !sfu_object_code(object) || state == SFU_ASKED)
		return false;
	if (state == SFU_NOT_ASKED || (state == SFU_ASK_FAILED && just_mapped))
		return true;
	return !rcu_access_pointer(object->table) &&
	       READ_ONCE(object->asked_daemon) != READ_ONCE(daemon_number);
}

static bool has_room_for(kuid_t uid)
{
	const struct sfu_request *request;
	unsigned int own = 0;

	list_for_each_entry(request, &queue, node)
		own += uid_eq(request->uid, uid);
	return num_queued < MAX_QUEUED && own < MAX_QUEUED_PER_USER;
}

static void enqueue(struct sfu_object *object, struct file *file, kuid_t uid)
{
	struct sfu_request *request = sfu_request_create(object, file, uid);

	if (!request)
		return;
	request->for_daemon = true;
	WRITE_ONCE(object->request, SFU_ASKED);
	WRITE_ONCE(object->asked_daemon, daemon_number);
	list_add_tail(&request->node, &queue);
	num_queued++;
	wake_up_interruptible(&queue_wait);
}

void sfu_request_offer(struct sfu_object *object, struct file *file, kuid_t uid, bool just_mapped,
		       int *missed)
{
	if (!should_ask(object, just_mapped))
		return;
	/* No answer would count, and meanwhile nobody else could ask. */
	if (file && d_real_inode(file->f_path.dentry) != file_inode(file))
		return;
	mutex_lock(&request_lock);
	if (should_ask(object, just_mapped)) {
		if (has_room_for(uid)) {
			enqueue(object, file, uid);
		} else {
			WRITE_ONCE(*missed, true);
			search_in = search_in ?: SEARCH_INTERVAL;
		}
	}
	mutex_unlock(&request_lock);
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

__poll_t sfu_request_poll(struct sfu_client *client, struct file *file, poll_table *wait)
{
	__poll_t events;

	poll_wait(file, &queue_wait, wait);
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

void sfu_request_close_client(struct sfu_client *client)
{
	struct sfu_request *request, *next;

	mutex_lock(&request_lock);
	if (daemon == client) {
		list_splice_tail_init(&queue, &client->taken);
		num_queued = 0;
		/* All at once, so that the next daemon's rescan asks for each of them. */
		list_for_each_entry(request, &client->taken, node) {
			if (request->for_daemon && request->object->request == SFU_ASKED)
				WRITE_ONCE(request->object->request, SFU_NOT_ASKED);
			request->for_daemon = false;
		}
		WRITE_ONCE(daemon, NULL);
	}
	mutex_unlock(&request_lock);

	list_for_each_entry_safe(request, next, &client->taken, node)
		sfu_request_finish(request, SFU_NOT_ASKED);
}

void sfu_request_status(struct sframe_status *status)
{
	status->pending_requests = atomic_read(&num_requests);
	if (READ_ONCE(daemon))
		status->flags |= SFRAME_STATUS_DAEMON;
}
