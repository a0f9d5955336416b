# SPDX-License-Identifier: GPL-2.0-or-later
find_package(ZLIB REQUIRED)
pkg_check_modules(libzstd REQUIRED IMPORTED_TARGET libzstd)

sframe_library(sframe_elf
  archive.cpp code.cpp compression.cpp debug_file.cpp debug_frame.cpp die_index.cpp dynamic.cpp
  eh_frame.cpp elf_file.cpp go_table.cpp loading.cpp symbols.cpp window.cpp)
target_link_libraries(sframe_elf
  PUBLIC sframe_base PkgConfig::libelf PkgConfig::libdw ZLIB::ZLIB
  PRIVATE PkgConfig::libzstd)
