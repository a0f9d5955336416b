# SPDX-License-Identifier: GPL-2.0-or-later
sframe_unit_test(status_test
  SOURCES status_test.cpp "${SFRAME_ROOT}/tests/selftests/harness/process.cpp"
  LIBRARIES sframe_status fmt::fmt nlohmann_json::nlohmann_json)
target_include_directories(status_test PRIVATE "${SFRAME_ROOT}/tests/selftests")
