/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Whether the daemon has been asked about a file, and for which users.
 * Documentation/architecture.md draws the states.
 *
 * The caller serialises changes. sfu_ask_action() can also run unlocked, as a hint.
 */
#ifndef SFU_ASK_H
#define SFU_ASK_H

#include <linux/compiler.h>
#include <linux/uidgid.h>

/* The last place is kept for root. */
#define SFU_MAX_ASKERS 8

enum sfu_ask_state {
	SFU_NOT_ASKED,
	SFU_ASKED,
	SFU_ANSWERED,
	SFU_ASK_FAILED,
	SFU_ASK_OVER_LIMIT,	/* the table fitted the limit of none of the askers */
};

/* Starts zeroed. */
struct sfu_ask {
	enum sfu_ask_state state;
	unsigned int daemon;	/* the number of the one that was asked last */
	u8 num_askers;
	u8 payer;		/* which of them is charged; those before are at their limits */
	kuid_t askers[SFU_MAX_ASKERS];
};

/* A process is seen to map the file. */
struct sfu_sighting {
	kuid_t uid;
	unsigned int daemon;	/* the number of the one that is attached */
	bool just_mapped;
	bool has_table;
};

enum sfu_ask_action {
	SFU_ASK_NOTHING,
	SFU_ASK_BEGIN,
	SFU_ASK_RENEW,		/* a request is under way, and may need the open file */
	SFU_ASK_JOIN,		/* the same, and it does not know of this user */
};

enum sfu_ask_action sfu_ask_action(const struct sfu_ask *ask, const struct sfu_sighting *sighting);
void sfu_ask_begin(struct sfu_ask *ask, const struct sfu_sighting *sighting);
void sfu_ask_join(struct sfu_ask *ask, kuid_t uid);

/* The payer is at their limit. Gives the next, or else ends with SFU_ASK_OVER_LIMIT. */
bool sfu_ask_next_payer(struct sfu_ask *ask, kuid_t *uid);

/* An answer stands, whatever becomes of other requests for the file. */
void sfu_ask_end(struct sfu_ask *ask, enum sfu_ask_state outcome);

#endif /* SFU_ASK_H */
