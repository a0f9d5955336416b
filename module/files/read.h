/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads a file from its page cache, as a page fault does. A read(2) would raise
 * fsnotify events, wait for fanotify's permission and change atime.
 */
#ifndef SFU_READ_H
#define SFU_READ_H

#include <linux/fs.h>
#include <linux/uio.h>

/* False if the file cannot be read without leaving a trace. */
bool sfu_read_is_possible(const struct file *open_file);

/* Fills all of @to, or gives an error. Can block for ever, so the caller holds no lock. */
int sfu_read(struct file *open_file, u64 offset, struct iov_iter *to);

/* A reference to the file's first page, if the page cache has it ready. */
struct page *sfu_read_first_page(struct file *open_file);

#endif /* SFU_READ_H */
