# SPDX-License-Identifier: GPL-2.0-or-later
sframe_unit_test(rules_test SOURCES rule_map_test.cpp LIBRARIES sframe_rules)
