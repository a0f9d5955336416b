# SPDX-License-Identifier: GPL-2.0-or-later
sframe_native_test(lint_test
  SOURCES sample.cpp rules_test.cpp findings_test.cpp policy_test.cpp
  LIBRARIES sframe_lint)
