/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef SFRAME_VERSION_H
#define SFRAME_VERSION_H

#define SFRAME_UNWIND_VERSION "0.2.0"

#endif /* SFRAME_VERSION_H */
