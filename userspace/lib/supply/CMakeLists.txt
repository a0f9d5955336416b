# SPDX-License-Identifier: GPL-2.0-or-later
find_package(ZLIB REQUIRED)
pkg_check_modules(libseccomp REQUIRED IMPORTED_TARGET libseccomp)
sframe_library(sframe_supply
  add.cpp answer.cpp backlog.cpp child.cpp confine.cpp device.cpp digest.cpp glibc_search.cpp
  look.cpp looker.cpp moved_text.cpp musl_search.cpp needs.cpp parser.cpp patches.cpp
  process_memory.cpp server.cpp spawn.cpp)
target_link_libraries(sframe_supply
  PUBLIC sframe_arch sframe_elf sframe_jit Threads::Threads
  PRIVATE sframe_gen PkgConfig::libseccomp ZLIB::ZLIB)
