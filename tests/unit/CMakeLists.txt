# SPDX-License-Identifier: GPL-2.0-or-later
include(GoogleTest)

# sframe_unit_test(NAME SOURCES file... LIBRARIES target...)
function(sframe_unit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${test_SOURCES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  target_link_libraries(${name} PRIVATE ${test_LIBRARIES} GTest::gmock GTest::gtest_main)
  target_include_directories(${name} PRIVATE "${SFRAME_ROOT}/tests/unit")
  target_compile_definitions(${name} PRIVATE SFRAME_ROOT="${SFRAME_ROOT}")
  # No test is timed, and unoptimised test code compiles several times faster.
  target_compile_options(${name} PRIVATE -O0)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES LABELS unit)
endfunction()

add_subdirectory(core)
add_subdirectory(cfi)
add_subdirectory(gen)
if(SFRAME_CTL)
  add_subdirectory(status)
  add_subdirectory(supply)
endif()
