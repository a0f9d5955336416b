/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Link-time optimisation can copy a function into its caller and keep the original,
 * whose hook then never fires. A module cannot make a process fork or move a mapping
 * to try its hooks out, so it looks in the kernel's code for a call of each.
 */
#ifndef SFU_CALLERS_H
#define SFU_CALLERS_H

#define SFU_MAX_CALLED 9

/* Names in the log each function that nothing calls, and returns -EOPNOTSUPP if there is one. */
int sfu_callers_check(const char *const *functions, unsigned int count);

#endif /* SFU_CALLERS_H */
