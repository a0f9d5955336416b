# SPDX-License-Identifier: GPL-2.0-or-later
find_package(ZLIB REQUIRED)
add_library(sframe_symbols STATIC code_file.cpp debug_file.cpp debug_info.cpp jit_map.cpp locate.cpp)
target_link_libraries(sframe_symbols PUBLIC sframe_gen PRIVATE ZLIB::ZLIB)
