# SPDX-License-Identifier: GPL-2.0-or-later
sframe_unit_test(supply_test SOURCES supply_test.cpp LIBRARIES sframe_supply sframe_gen)
