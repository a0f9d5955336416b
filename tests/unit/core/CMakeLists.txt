# SPDX-License-Identifier: GPL-2.0-or-later
sframe_native_test(core_test
  SOURCES cache_test.cpp compile_test.cpp load_test.cpp unloaded_test.cpp property_test.cpp walk_test.cpp
  LIBRARIES sframe_walk_x86_64)
sframe_native_test(walk_arm64_test
  SOURCES walk_arm64_test.cpp
  LIBRARIES sframe_walk_arm64)

if(NOT SFRAME_SANITIZE)
  get_target_property(core_sources sframe_module_core SOURCES)
  foreach(bits 32 64)
    add_executable(print_verdicts${bits} print_verdicts.cpp ${core_sources}
      "${SFRAME_ROOT}/userspace/lib/core/core.cpp"
      "${SFRAME_ROOT}/tests/support/raw_table.cpp")
    set_target_properties(print_verdicts${bits} PROPERTIES UNITY_BUILD OFF
      RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" EXPORT_COMPILE_COMMANDS OFF)
    target_include_directories(print_verdicts${bits} PRIVATE
      "${SFRAME_ROOT}/userspace/lib/core" "${SFRAME_ROOT}/tests"
      $<TARGET_PROPERTY:sframe_core,INTERFACE_INCLUDE_DIRECTORIES>)
    # The kernel's headers serve both widths, but lie among the 64-bit ones.
    target_compile_options(print_verdicts${bits} PRIVATE -m${bits} -O0
      -idirafter /usr/include/${CMAKE_LIBRARY_ARCHITECTURE})
    target_link_options(print_verdicts${bits} PRIVATE -m${bits})
  endforeach()
  set_target_properties(print_verdicts64 PROPERTIES EXPORT_COMPILE_COMMANDS ON)
  sframe_test(unit.core.SameVerdictsOn32Bits quick NEEDS print_verdicts32 print_verdicts64
    COMMAND sh -c "./print_verdicts32 >32.txt && ./print_verdicts64 >64.txt &&
      test -s 64.txt && cmp 32.txt 64.txt")
endif()
