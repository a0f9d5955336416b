# SPDX-License-Identifier: GPL-2.0-or-later
# Other builds compile the targets without linking them, so that the linters see them.
foreach(name elf sframe cfi code fix lint)
  if(SFRAME_FUZZ)
    add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
    target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name}_fuzzer OBJECT EXCLUDE_FROM_ALL ${name}_fuzzer.cpp)
  endif()
  target_include_directories(${name}_fuzzer PRIVATE "${SFRAME_ROOT}/tests")
  target_link_libraries(${name}_fuzzer PRIVATE sframe_lint)
endforeach()
