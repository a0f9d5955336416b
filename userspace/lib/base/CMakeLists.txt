# SPDX-License-Identifier: GPL-2.0-or-later
sframe_library(sframe_base escape.cpp file.cpp human.cpp locate.cpp new_file.cpp output.cpp
  proc_maps.cpp)
target_include_directories(sframe_base PUBLIC "${SFRAME_ROOT}/userspace/lib")
target_link_libraries(sframe_base PUBLIC fmt::fmt)
