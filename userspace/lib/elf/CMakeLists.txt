# SPDX-License-Identifier: GPL-2.0-or-later
add_library(sframe_elf STATIC
  archive.cpp code.cpp debug_frame.cpp die_index.cpp dynamic.cpp eh_frame.cpp elf_file.cpp
  go_table.cpp symbols.cpp window.cpp)
target_link_libraries(sframe_elf PUBLIC sframe_base PkgConfig::libelf PkgConfig::libdw)
