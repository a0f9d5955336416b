# SPDX-License-Identifier: GPL-2.0-or-later
# Builds BUILD/selftests, a folder that runs on any test machine. CTest runs it only in guests.
set(SELFTESTS "${CMAKE_BINARY_DIR}/selftests")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${SELFTESTS}")
foreach(file run_kselftest.sh config settings)
  configure_file(${file} "${SELFTESTS}/${file}" COPYONLY)
endforeach()
install(DIRECTORY "${SELFTESTS}/" DESTINATION "${CMAKE_INSTALL_LIBEXECDIR}/sframe-unwind/selftests"
  USE_SOURCE_PERMISSIONS COMPONENT selftests EXCLUDE_FROM_ALL)

# The part that subjects link too. It has no .sframe, so it mixes with any assembler's.
add_library(selftest_oracle STATIC harness/sampler.cpp harness/oracle.cpp)
target_include_directories(selftest_oracle PUBLIC . "${SFRAME_ROOT}/userspace/lib")

add_library(selftest_harness STATIC harness/ktap.cpp harness/module.cpp harness/process.cpp)
target_link_libraries(selftest_harness PUBLIC selftest_oracle sframe_elf fmt::fmt GTest::gmock)
target_compile_options(selftest_harness PRIVATE -O0)

add_subdirectory(subjects)

# sframe_selftest(NAME SOURCES file... [LIBRARIES target...] [KERNELS name...] [GUEST option...])
# GUEST options are those of tests/guest/run.
function(sframe_selftest name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES;KERNELS;GUEST")
  if(NOT test_KERNELS)
    set(test_KERNELS 6.1 6.12 debug)
  endif()
  add_executable(${name} ${test_SOURCES})
  target_link_libraries(${name} PRIVATE selftest_harness ${test_LIBRARIES})
  target_compile_options(${name} PRIVATE -O0)
  add_dependencies(${name} selftest_subjects)
  foreach(kernel IN LISTS test_KERNELS)
    add_test(NAME guest.${kernel}.${name}
      COMMAND "${SFRAME_ROOT}/tests/guest/run" ${kernel} --timeout 1200 ${test_GUEST}
        --add "${SELFTESTS}/subjects=/selftests/subjects"
        --add "$<TARGET_FILE:${name}>=/selftests/${name}" -- /selftests/${name})
    set_tests_properties(guest.${kernel}.${name} PROPERTIES
      LABELS "guest;kernel-${kernel}" SKIP_RETURN_CODE 4 TIMEOUT 1500
      ENVIRONMENT "SFRAME_BUILD=${CMAKE_BINARY_DIR}")
  endforeach()
endfunction()

sframe_selftest(stacks_test SOURCES stacks_test.cpp)
