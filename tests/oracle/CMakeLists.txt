# SPDX-License-Identifier: GPL-2.0-or-later
# Independent judges, built on libdw, of the CFI reader, the generator and the module's stacks.
add_library(libdw_oracle STATIC libdw_rules.cpp)
target_precompile_headers(libdw_oracle REUSE_FROM sframe_headers)
target_include_directories(libdw_oracle PUBLIC ..)
target_link_libraries(libdw_oracle PUBLIC sframe_elf sframe_cfi PkgConfig::libdw fmt::fmt)

function(oracle_program name sources)
  add_executable(${name} ${sources})
  target_precompile_headers(${name} REUSE_FROM sframe_headers)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/oracle")
  target_link_libraries(${name} PRIVATE libdw_oracle ${ARGN})
endfunction()

oracle_program(count-complete count_complete.cpp)
oracle_program(same-sample "same_sample.cpp;recording.cpp")
if(NOT CMAKE_CROSSCOMPILING)
  oracle_program(check-gen check_gen.cpp sframe_gen)
  oracle_program(check-analyser check_analyser.cpp sframe_rules)
endif()
