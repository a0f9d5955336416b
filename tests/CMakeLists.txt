# SPDX-License-Identifier: GPL-2.0-or-later
find_package(GTest REQUIRED)

# The path of a program from conda-forge, or nothing.
function(sframe_get_program variable program)
  execute_process(COMMAND "${SFRAME_ROOT}/scripts/get-program" ${program}
    OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE)
  set(${variable} "${path}" PARENT_SCOPE)
endfunction()

find_program(SFRAME_GO_debian go HINTS /usr/bin)
sframe_get_program(SFRAME_GO_current go)
set(SFRAME_GO_ENVIRONMENT "${CMAKE_COMMAND}" -E env --unset=GOROOT CC=gcc GOFLAGS=-buildvcs=false
  "GOCACHE=${CMAKE_BINARY_DIR}/go-cache")

# scripts/build-arm64 builds only what runs in guests, inside the host's build directory.
if(CMAKE_CROSSCOMPILING)
  set(CMAKE_UNITY_BUILD OFF)
  list(APPEND SFRAME_GO_ENVIRONMENT GOARCH=arm64 "CC=${CMAKE_C_COMPILER}")
  add_subdirectory(oracle)
  add_subdirectory(selftests)
  add_subdirectory(bench)
  return()
endif()

add_subdirectory(lint)
add_subdirectory(oracle)
add_subdirectory(promises)
add_subdirectory(unit)
if(NOT SFRAME_SANITIZE)
  add_subdirectory(packaging)
  add_subdirectory(selftests)
  add_test(NAME module.unsupported_kernel COMMAND "${SFRAME_ROOT}/tests/guest/unsupported-kernel.sh")
  add_test(NAME module.missing_features COMMAND "${SFRAME_ROOT}/tests/guest/missing-features.sh")
  set_tests_properties(module.missing_features PROPERTIES LABELS wide TIMEOUT 3000)
endif()
if(SFRAME_BENCH)
  add_subdirectory(bench)
endif()
