# SPDX-License-Identifier: GPL-2.0-or-later
sframe_library(sframe_cfi eh_frame.cpp expression.cpp interpreter.cpp row.cpp)
target_link_libraries(sframe_cfi PUBLIC sframe_arch PRIVATE PkgConfig::libdw)
