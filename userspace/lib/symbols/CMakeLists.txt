# SPDX-License-Identifier: GPL-2.0-or-later
pkg_check_modules(liblzma REQUIRED IMPORTED_TARGET liblzma)
find_library(SFRAME_LIBIBERTY iberty REQUIRED)
find_file(SFRAME_DEBUGINFOD_HEADER elfutils/debuginfod.h REQUIRED)
find_file(SFRAME_PROTOZERO_HEADER protozero/pbf_writer.hpp REQUIRED)

# What the confined reader runs.
sframe_library(sframe_names
  code_file.cpp debug_info.cpp jit_map.cpp messages.cpp mini_debug_info.cpp names.cpp
  source_name.cpp)
target_link_libraries(sframe_names PUBLIC sframe_gen PRIVATE PkgConfig::liblzma "${SFRAME_LIBIBERTY}")

sframe_library(sframe_symbols debuginfod.cpp kernel_names.cpp reader.cpp)
target_link_libraries(sframe_symbols PUBLIC sframe_names PRIVATE sframe_supply ${CMAKE_DL_LIBS})
