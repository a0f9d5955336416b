# SPDX-License-Identifier: GPL-2.0-or-later
sframe_unit_test(cfi_test SOURCES cfi_test.cpp LIBRARIES sframe_cfi libdw_oracle)
