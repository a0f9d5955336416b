# SPDX-License-Identifier: GPL-2.0-or-later
# How tests are declared. scripts/test reads their labels, to choose them and to build for them.

# sframe_test(NAME PART [NEEDS target...] [KERNEL name] [COST n] COMMAND word...)
# scripts/test lists the parts. CTest starts the costliest tests first, so that no long one ends a
# run beside an idle CPU; n is its usual time in seconds.
function(sframe_test name part)
  cmake_parse_arguments(PARSE_ARGV 2 test "" "KERNEL;COST" "NEEDS;COMMAND")
  if(SFRAME_SANITIZE)
    set(name sanitize.${name})
    set(part sanitize)
  endif()
  list(TRANSFORM test_NEEDS PREPEND needs:)
  list(TRANSFORM test_KERNEL PREPEND kernel:)
  set(labels part:${part} ${test_NEEDS} ${test_KERNEL})
  add_test(NAME ${name} COMMAND ${test_COMMAND} COMMAND_EXPAND_LISTS)
  set_tests_properties(${name} PROPERTIES LABELS "${labels}" SKIP_RETURN_CODE 4 TIMEOUT 3000
    COST "${test_COST}" ENVIRONMENT "SFRAME_BUILD=${SFRAME_HOST_BUILD}")
endfunction()

# sframe_guest_test(KERNEL NAME PART [NEEDS target...] [COST n] RUN argument...)
# The arguments are those of tests/guest/run.
function(sframe_guest_test kernel name part)
  cmake_parse_arguments(PARSE_ARGV 3 test "" COST "NEEDS;RUN")
  sframe_test(guest.${kernel}.${name} ${part} KERNEL ${kernel} COST ${test_COST}
    NEEDS tools ${test_NEEDS} COMMAND "${SFRAME_ROOT}/tests/guest/run" ${kernel} ${test_RUN})
endfunction()

# For code that uses GoogleTest. No test is timed, and it compiles several times faster unoptimised.
function(sframe_compile_as_test target)
  target_compile_options(${target} PRIVATE -O0)
  target_precompile_headers(${target} REUSE_FROM test_headers)
endfunction()

# sframe_native_test(NAME SOURCES file... LIBRARIES target... [COST n] [PART name])
# A program whose cases are tests such as unit.core.Suite.Case. They are found in the sources, so
# that one can be chosen before it is built.
function(sframe_native_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "COST;PART" "SOURCES;LIBRARIES")
  if(NOT test_PART)
    set(test_PART quick)
  endif()
  add_executable(${name} ${test_SOURCES})
  sframe_compile_as_test(${name})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  target_link_libraries(${name} PRIVATE ${test_LIBRARIES} test_main)
  target_compile_definitions(${name} PRIVATE SFRAME_ROOT="${SFRAME_ROOT}")

  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${test_SOURCES})
  file(RELATIVE_PATH folder "${SFRAME_ROOT}/tests" "${CMAKE_CURRENT_SOURCE_DIR}")
  string(REPLACE / . prefix ${folder})
  foreach(source IN LISTS test_SOURCES)
    file(READ "${source}" text)
    string(REGEX MATCHALL "\nTEST(_F|_P)?\\([^)]*" heads "${text}")
    foreach(head IN LISTS heads)
      string(REGEX REPLACE ".*\\([ \n]*(.*),[ \n]*(.*)" "\\1.\\2" case "${head}")
      sframe_test(${prefix}.${case} ${test_PART} NEEDS ${name} COST ${test_COST}
        COMMAND ${name} --gtest_filter=${case}:*/${case}/*)
    endforeach()
  endforeach()
endfunction()

# The output of a script that fetches something, or nothing if it cannot. It runs once for a tree.
function(sframe_fetch variable script)
  if(NOT EXISTS "${${variable}}")
    execute_process(COMMAND "${SFRAME_ROOT}/scripts/${script}" ${ARGN}
      OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE)
    set(${variable} "${path}" CACHE INTERNAL "")
  endif()
endfunction()
