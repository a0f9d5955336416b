# SPDX-License-Identifier: GPL-2.0-or-later
add_library(sframe_symbols STATIC code_file.cpp debug_info.cpp jit_map.cpp)
target_link_libraries(sframe_symbols PUBLIC sframe_gen)
