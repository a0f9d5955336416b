// SPDX-License-Identifier: GPL-2.0-or-later
#include "files/ask.h"

static bool is_new_asker(const struct sfu_ask *ask, kuid_t uid)
{
	unsigned int i, count = READ_ONCE(ask->num_askers);

	for (i = 0; i < count; i++) {
		if (uid_eq(READ_ONCE(ask->askers[i]), uid))
			return false;
	}
	return count < SFU_MAX_ASKERS - !uid_eq(uid, GLOBAL_ROOT_UID);
}

/*
 * A full queue makes the module look at processes again. If that repeated each
 * failed request, the queue would fill again, for ever. So a repeat needs
 * something new: a mapping, a user who has not asked, or a daemon.
 */
enum sfu_ask_action sfu_ask_action(const struct sfu_ask *ask, const struct sfu_sighting *sighting)
{
	enum sfu_ask_state state = READ_ONCE(ask->state);

	if (state == SFU_ASKED)
		return is_new_asker(ask, sighting->uid) ? SFU_ASK_JOIN : SFU_ASK_RENEW;
	if (state == SFU_NOT_ASKED || (state != SFU_ANSWERED && sighting->just_mapped) ||
	    (state == SFU_ASK_OVER_LIMIT && is_new_asker(ask, sighting->uid)) ||
	    (!sighting->has_table && READ_ONCE(ask->daemon) != sighting->daemon))
		return SFU_ASK_BEGIN;
	return SFU_ASK_NOTHING;
}

void sfu_ask_begin(struct sfu_ask *ask, const struct sfu_sighting *sighting)
{
	/* Those who were over their limits stay listed, or two of them could take turns. */
	if (ask->state != SFU_ASK_OVER_LIMIT || !is_new_asker(ask, sighting->uid))
		WRITE_ONCE(ask->num_askers, 0);
	ask->payer = ask->num_askers;
	sfu_ask_join(ask, sighting->uid);
	WRITE_ONCE(ask->daemon, sighting->daemon);
	WRITE_ONCE(ask->state, SFU_ASKED);
}

void sfu_ask_join(struct sfu_ask *ask, kuid_t uid)
{
	WRITE_ONCE(ask->askers[ask->num_askers], uid);
	WRITE_ONCE(ask->num_askers, ask->num_askers + 1);
}

bool sfu_ask_next_payer(struct sfu_ask *ask, kuid_t *uid)
{
	if (ask->payer + 1 < ask->num_askers) {
		*uid = ask->askers[++ask->payer];
		return true;
	}
	sfu_ask_end(ask, SFU_ASK_OVER_LIMIT);
	return false;
}

void sfu_ask_end(struct sfu_ask *ask, enum sfu_ask_state outcome)
{
	if (ask->state != SFU_ANSWERED)
		WRITE_ONCE(ask->state, outcome);
}
