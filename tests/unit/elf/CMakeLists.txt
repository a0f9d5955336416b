# SPDX-License-Identifier: GPL-2.0-or-later
sframe_native_test(elf_test SOURCES elf_test.cpp text_test.cpp LIBRARIES sframe_elf)
