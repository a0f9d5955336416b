// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/mutex.h>
#include <linux/slab.h>

#include "control/request.h"
#include "workers.h"

#define MAX_QUEUED		256
#define MAX_QUEUED_PER_USER	64
/* Requests taken between searches for those that found no room, if the queue stays busy. */
#define SEARCH_INTERVAL		64
/* Anyone can have their own files blamed, so of this many requests one is taken in its order. */
#define FAIR_INTERVAL		4

struct sfu_client {
	struct list_head taken;
};

/* Guards the next six, the clients' lists, and each file's ask and loan. */
static DEFINE_MUTEX(request_lock);
static struct sfu_client *daemon;
static unsigned int daemon_number;
static LIST_HEAD(queue);
static unsigned int num_queued;
static unsigned int search_in;	/* 0: nothing was missed */
static unsigned int num_taken;

static DECLARE_WAIT_QUEUE_HEAD(queue_wait);
static atomic_t num_requests;
static atomic64_t last_cookie;

/* The last reference to a path or an open file can wait for a file system that hangs. */
static void release(struct sfu_request *request, void (*put)(struct file *open_file))
{
	put(sfu_loan_end(request->loan));
	if (request->path.dentry)
		path_put(&request->path);
	sfu_file_put(request->file);
	kfree(request);
	/* Pairs with sfu_request_status(), which must then see a file that is still to put. */
	atomic_dec_return_release(&num_requests);
}

struct sfu_request *sfu_request_create(struct sfu_file *file, kuid_t uid)
{
	struct sfu_request *request = kzalloc(sizeof(*request), GFP_KERNEL | __GFP_NOWARN);

	if (!request)
		return NULL;
	sfu_file_get(file);
	request->file = file;
	request->uid = uid;
	request->cookie = atomic64_inc_return(&last_cookie);
	atomic_inc(&num_requests);
	return request;
}

static void stop_renewals(struct sfu_request *request)
{
	lockdep_assert_held(&request_lock);
	if (request->file->loan == request->loan)
		request->file->loan = NULL;
}

static void end_ask(struct sfu_request *request, enum sfu_ask_state outcome)
{
	stop_renewals(request);
	if (request->for_daemon || outcome == SFU_ANSWERED)
		sfu_ask_end(&request->file->ask, outcome);
	request->for_daemon = false;
}

void sfu_request_set_opened(struct sfu_request *request, const struct file *open_file)
{
	request->path = open_file->f_path;
	path_get(&request->path);
	request->inode = file_inode(open_file);

	mutex_lock(&request_lock);
	stop_renewals(request);
	mutex_unlock(&request_lock);
	sfu_put_open_file(sfu_loan_end(request->loan));
	request->loan = NULL;
}

enum sframe_error sfu_request_check_loan(struct sfu_request *request)
{
	enum sframe_error lapse;

	mutex_lock(&request_lock);
	lapse = request->loan ? sfu_loan_lapse(request->loan) : SFRAME_ERR_OK;
	if (lapse)
		end_ask(request, SFU_ASK_FAILED);
	mutex_unlock(&request_lock);
	return lapse;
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
	mutex_lock(&request_lock);
	end_ask(request, outcome);
	mutex_unlock(&request_lock);

	/* A client that takes loans relies on never being blocked. */
	release(request, sfu_workers_put_file);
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
	request = sfu_request_create(file, sighting->uid);
	if (!request)
		return false;
	request->loan = open_file ? sfu_loan_begin(open_file, &file->identity) : NULL;
	if (open_file && !request->loan) {
		release(request, sfu_put_open_file);
		return false;
	}
	file->loan = request->loan;
	request->for_daemon = true;
	sfu_ask_begin(&file->ask, sighting);
	list_add_tail(&request->node, &queue);
	num_queued++;
	wake_up_interruptible(&queue_wait);
	return true;
}

static enum sfu_ask_action action_for(const struct sfu_file *file, struct sfu_sighting *sighting)
{
	enum sfu_ask_action action;

	if (!sfu_request_has_daemon() || !sfu_file_code(file))
		return SFU_ASK_NOTHING;
	sighting->daemon = READ_ONCE(daemon_number);
	sighting->has_table = sfu_file_has_table(file);
	action = sfu_ask_action(&file->ask, sighting);
	if (action == SFU_ASK_BEGIN && sfu_file_supply_is_hopeless(file, sighting->uid))
		return SFU_ASK_NOTHING;
	return action;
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
	bool can_borrow, can_ask;

	/* Each exec comes here, and nearly always has nothing to ask, so that takes no lock. */
	if (action_for(file, &sighting) == SFU_ASK_NOTHING)
		return;
	can_borrow = !open_file || sfu_loan_can_borrow(open_file);
	can_ask = can_borrow && path_leads_to_it(open_file);

	mutex_lock(&request_lock);
	action = action_for(file, &sighting);
	if (action == SFU_ASK_JOIN)
		sfu_ask_join(&file->ask, uid);
	if (action != SFU_ASK_BEGIN && can_ask && file->loan)
		sfu_loan_renew(file->loan, open_file);
	if (action == SFU_ASK_BEGIN && can_ask && !enqueue(file, open_file, &sighting)) {
		WRITE_ONCE(*missed, true);
		search_in = search_in ?: SEARCH_INTERVAL;
	}
	mutex_unlock(&request_lock);
	if (action == SFU_ASK_BEGIN && !can_borrow)
		sfu_file_set_supply_error(file, SFRAME_ERR_IN_USE);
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

/* Files that samples are landing in go first. */
static struct sfu_request *most_urgent(void)
{
	struct sfu_request *request;

	lockdep_assert_held(&request_lock);
	if (++num_taken % FAIR_INTERVAL) {
		list_for_each_entry(request, &queue, node) {
			if (sfu_file_is_blamed(request->file))
				return request;
		}
	}
	return list_first_entry(&queue, struct sfu_request, node);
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
		request = most_urgent();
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
		list_for_each_entry(request, &client->taken, node)
			end_ask(request, SFU_NOT_ASKED);
		WRITE_ONCE(daemon, NULL);
	}
	mutex_unlock(&request_lock);

	list_for_each_entry_safe(request, next, &client->taken, node)
		release(request, sfu_put_open_file);
	kfree(client);
}

void sfu_request_status(struct sframe_status *status)
{
	status->pending_requests = atomic_read_acquire(&num_requests);
	/* A request is not over while it keeps a mount busy. */
	status->pending_requests += sfu_workers_files_to_put();
	if (sfu_request_has_daemon())
		status->flags |= SFRAME_STATUS_DAEMON;
}
