# SPDX-License-Identifier: GPL-2.0-or-later
sframe_native_test(status_test
  SOURCES status_test.cpp
  LIBRARIES sframe_status nlohmann_json::nlohmann_json)
