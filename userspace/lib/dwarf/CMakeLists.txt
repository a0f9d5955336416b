# SPDX-License-Identifier: GPL-2.0-or-later
add_library(sframe_dwarf STATIC die_index.cpp)
target_include_directories(sframe_dwarf PUBLIC "${SFRAME_ROOT}/userspace/lib")
target_link_libraries(sframe_dwarf PUBLIC PkgConfig::libdw)
