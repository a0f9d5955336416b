/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Lets the daemon read a file without opening it, since an open breaks leases,
 * raises fsnotify events, and cannot be taken back. The module instead borrows the
 * open file of a process that maps it. Once none does, the loan soon lapses,
 * so that a slow or frozen daemon keeps nothing busy.
 */
#ifndef SFU_LOAN_H
#define SFU_LOAN_H

#include "files/origin.h"

struct sfu_loan;

/* False if its owner could tell that it stays open, as it holds a lock or a write count. */
bool sfu_loan_can_borrow(struct file *open_file);

/* Gives NULL if there is no memory. */
struct sfu_loan *sfu_loan_begin(struct file *open_file, const struct sfu_identity *identity);
/* Returns its reference to the open file, if it had one. Accepts NULL. */
struct file *sfu_loan_end(struct sfu_loan *loan);
/* Revives a loan that has lapsed. */
void sfu_loan_renew(struct sfu_loan *loan, struct file *open_file);

/* A reference to the open file, or NULL if the loan has lapsed. */
struct file *sfu_loan_get_file(struct sfu_loan *loan);
/* Why it has lapsed, or SFRAME_ERR_OK. */
enum sframe_error sfu_loan_lapse(struct sfu_loan *loan);
/* Why a read has failed since the last call, or SFRAME_ERR_OK. */
enum sframe_error sfu_loan_take_read_error(struct sfu_loan *loan);

/* The stand-in that SFRAME_IOC_NEXT_LOAN describes, or an error pointer. */
struct file *sfu_loan_open(struct sfu_loan *loan);

#endif /* SFU_LOAN_H */
