# SPDX-License-Identifier: GPL-2.0-or-later
find_package(ZLIB REQUIRED)
sframe_native_test(doctor_test
  SOURCES kernel_test.cpp
  LIBRARIES sframe_doctor ZLIB::ZLIB)
