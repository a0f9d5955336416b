// SPDX-License-Identifier: GPL-2.0-or-later
module subject

go 1.19
