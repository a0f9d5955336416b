# SPDX-License-Identifier: GPL-2.0-or-later
# What native stepping shares with the selftest that steps in a guest. It is optimised, unlike tests.
add_library(stepping STATIC conventions.cpp judge.cpp regions.cpp score.cpp shadow.cpp workload.cpp)
target_link_libraries(stepping PUBLIC test_main sframe_elf)

add_subdirectory(native)
