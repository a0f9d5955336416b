# SPDX-License-Identifier: GPL-2.0-or-later
add_subdirectory(core)
add_subdirectory(cfi)
add_subdirectory(elf)
add_subdirectory(text)
