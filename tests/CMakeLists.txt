# SPDX-License-Identifier: GPL-2.0-or-later
find_package(GTest REQUIRED)
add_subdirectory(oracle)
add_subdirectory(unit)
if(NOT SFRAME_SANITIZE)
  add_subdirectory(selftests)
endif()
