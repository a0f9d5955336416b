# SPDX-License-Identifier: GPL-2.0-or-later
find_package(ZLIB REQUIRED)
sframe_unit_test(doctor_test
  SOURCES kernel_test.cpp "${SFRAME_ROOT}/tests/selftests/harness/process.cpp"
  LIBRARIES sframe_doctor fmt::fmt ZLIB::ZLIB)
target_include_directories(doctor_test PRIVATE "${SFRAME_ROOT}/tests/selftests")
