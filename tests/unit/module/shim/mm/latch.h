/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The stand-in for the kernel's trees has no nodes to link. */
#define sfu_latch_insert latch_tree_insert
