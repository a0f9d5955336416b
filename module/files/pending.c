// SPDX-License-Identifier: GPL-2.0-or-later
#include "files/pending.h"
#include "files/wait.h"
#include "wake.h"

static bool attached;
/* Each pending file is on one of these. */
static LIST_HEAD(news);
static LIST_HEAD(told);
static u64 num_pending;
static u64 scans_needed;
static bool is_scan_due;
static u64 given_up[SFRAME_NR_GIVEN_UP];
static char last_given_up[SFRAME_NR_GIVEN_UP][SFRAME_PATH_BYTES];

bool sfu_pending_has_news(void)
{
	return !list_empty(&news);
}

bool sfu_pending_is_wanted(const struct sfu_file *file)
{
	return READ_ONCE(attached) && !READ_ONCE(file->answered);
}

void sfu_pending_attach(void)
{
	lockdep_assert_held(&sfu_files_lock);
	WRITE_ONCE(attached, true);
	sfu_pending_need_scan();
	sfu_wait_allow();
}

void sfu_pending_detach(void)
{
	lockdep_assert_held(&sfu_files_lock);
	WRITE_ONCE(attached, false);
	sfu_wait_forbid();
	list_splice_init(&news, &told);
	while (!list_empty(&told))
		sfu_pending_remove(list_first_entry(&told, struct sfu_file, pending));
}

static bool renew_hold(struct sfu_file *file, const struct sfu_source *source, kuid_t uid)
{
	struct sfu_hold *hold;

	if (file->image || sfu_hold_has_inode(file->hold))
		return true;
	hold = sfu_hold_get(source->hold) ?: sfu_hold_create(file_inode(source->open_file), uid);
	if (hold)
		swap(hold, file->hold);
	sfu_hold_put(hold);
	return file->hold;
}

bool sfu_pending_add(struct sfu_file *file, const struct sfu_source *source, kuid_t uid)
{
	lockdep_assert_held(&sfu_files_lock);
	if (!sfu_pending_is_wanted(file))
		return true;
	if (!renew_hold(file, source, uid))
		return false;
	if (!uid_eq(uid, file->usage.owner)) {
		/* The daemon tries again at once, at this user's expense. */
		if (file->supply_error == SFRAME_ERR_USER_LIMIT && !uid_eq(uid, file->other_user))
			file->supply_error = SFRAME_ERR_OK;
		file->other_user = uid;
	}
	if (file->is_news)
		return true;
	num_pending += list_empty(&file->pending);
	list_move_tail(&file->pending, &news);
	file->is_news = true;
	sfu_file_update_worth(file);
	sfu_wake_daemon();
	return true;
}

struct sfu_file *sfu_pending_take_news(void)
{
	struct sfu_file *file = list_first_entry_or_null(&news, struct sfu_file, pending);

	lockdep_assert_held(&sfu_files_lock);
	sfu_wait_note_daemon();
	if (file) {
		list_move_tail(&file->pending, &told);
		file->is_news = false;
	}
	return file;
}

bool sfu_pending_remove(struct sfu_file *file)
{
	lockdep_assert_held(&sfu_files_lock);
	if (list_empty(&file->pending))
		return false;
	list_del_init(&file->pending);
	num_pending--;
	file->is_news = false;
	sfu_hold_put(file->hold);
	file->hold = NULL;
	sfu_file_update_worth(file);
	sfu_wait_wake(file);
	return true;
}

void sfu_pending_need_scan(void)
{
	lockdep_assert_held(&sfu_files_lock);
	scans_needed++;
	WRITE_ONCE(is_scan_due, true);
	sfu_wake_daemon();
}

bool sfu_pending_is_scan_due(void)
{
	return READ_ONCE(is_scan_due);
}

u64 sfu_pending_begin_scan(void)
{
	lockdep_assert_held(&sfu_files_lock);
	return scans_needed;
}

void sfu_pending_end_scan(u64 number)
{
	lockdep_assert_held(&sfu_files_lock);
	if (number == scans_needed)
		WRITE_ONCE(is_scan_due, false);
}

void sfu_pending_count_given_up(enum sframe_given_up cause, const char *path)
{
	lockdep_assert_held(&sfu_files_lock);
	given_up[cause]++;
	strscpy_pad(last_given_up[cause], path, SFRAME_PATH_BYTES);
}

void sfu_pending_status(struct sframe_status *status)
{
	lockdep_assert_held(&sfu_files_lock);
	status->pending_requests = num_pending;
	memcpy(status->given_up, given_up, sizeof(given_up));
	memcpy(status->last_given_up, last_given_up, sizeof(last_given_up));
	if (attached)
		status->flags |= SFRAME_STATUS_DAEMON | (is_scan_due ? SFRAME_STATUS_SCAN_DUE : 0);
}
