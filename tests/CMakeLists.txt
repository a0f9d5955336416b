# SPDX-License-Identifier: GPL-2.0-or-later
find_package(GTest REQUIRED)
include(tests.cmake)

find_program(SFRAME_GCC gcc REQUIRED)
find_program(SFRAME_GXX g++ REQUIRED)
find_program(SFRAME_GO_debian go HINTS /usr/bin)
sframe_fetch(SFRAME_GO_current get-program go)

# The other trees lie inside the host's, which has the modules and Go's compiled library.
set(SFRAME_HOST_BUILD "${CMAKE_BINARY_DIR}")
if(CMAKE_CROSSCOMPILING OR SFRAME_SANITIZE)
  cmake_path(GET CMAKE_BINARY_DIR PARENT_PATH SFRAME_HOST_BUILD)
endif()
set(SFRAME_GO_ENVIRONMENT "${CMAKE_COMMAND}" -E env --unset=GOROOT CC=gcc GOFLAGS=-buildvcs=false
  "GOCACHE=${SFRAME_HOST_BUILD}/go-cache")

# scripts/build-arm64 builds only what runs in guests.
if(CMAKE_CROSSCOMPILING)
  list(APPEND SFRAME_GO_ENVIRONMENT GOARCH=arm64 "CC=${CMAKE_C_COMPILER}")
  # A frame pointer does not lead to a caller that has none there, so the tests need a table.
  set(SFRAME_OWN_TABLE -Wa,--gsframe)
endif()

add_subdirectory(support)
add_subdirectory(oracle)
add_subdirectory(lint)
if(NOT SFRAME_SANITIZE)
  add_subdirectory(steps)
  add_subdirectory(selftests)
endif()
if(SFRAME_BENCH OR CMAKE_CROSSCOMPILING)
  add_subdirectory(bench)
endif()
if(CMAKE_CROSSCOMPILING)
  return()
endif()

add_subdirectory(fuzz)
add_subdirectory(promises)
add_subdirectory(unit)
if(NOT SFRAME_SANITIZE)
  add_subdirectory(guest)
  add_subdirectory(packaging)
  foreach(linter spdx shell format checkpatch sparse warnings tidy)
    sframe_test(style.${linter} lint COMMAND "${SFRAME_ROOT}/scripts/lint" ${linter})
  endforeach()
  # It configures and builds the tree that CTest is reading.
  set_tests_properties(style.warnings PROPERTIES RUN_SERIAL ON)
endif()
