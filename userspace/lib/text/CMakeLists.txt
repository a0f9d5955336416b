# SPDX-License-Identifier: GPL-2.0-or-later
add_library(sframe_text STATIC escape.cpp human.cpp)
target_include_directories(sframe_text PUBLIC "${SFRAME_ROOT}/userspace/lib")
target_link_libraries(sframe_text PUBLIC fmt::fmt)
