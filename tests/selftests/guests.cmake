# SPDX-License-Identifier: GPL-2.0-or-later
# Which selftest runs on which guest kernel, and in which of scripts/test's parts.
set(subjects --add "${SELFTESTS}/subjects=/selftests/subjects")

# A selftest runs on each stock x86-64 kernel: 6.12's is in the part "quick", and each other kernel
# has a part of its own. These options change that:
#
#   KERNELS name...  only on these of them
#   PART name        in this part
#   DEBUG guest      also on the debug kernel, in the sframe_debug_guest() of that name
#   RACES            with CPUs that run at once, and also under KCSAN
#   HOOKS            on each kernel as part of CI
#   ARM64            also on arm64's kernels with 4 KiB pages
#   ARM64_KERNELS name...  only on these of those
#   ARM64_16K        also on that with 16 KiB pages
#
# The rest say how it is built and run:
#
#   SOURCES file..., LIBRARIES target...
#   NEEDS target...        the only subjects that it uses
#   RUNTIMES file...       what it uses of BUILD/selftests/runtimes
#   ONE_CPU                quicker, where nothing races
#   COST n                 as for sframe_test()
#   GUEST option...        for tests/guest/run
#   ARM64_GUEST option...  the same, in their place on arm64
function(sframe_selftest name)
  cmake_parse_arguments(PARSE_ARGV 1 test "RACES;HOOKS;ARM64;ARM64_16K;ONE_CPU" "DEBUG;PART;COST"
    "KERNELS;ARM64_KERNELS;SOURCES;LIBRARIES;NEEDS;RUNTIMES;GUEST;ARM64_GUEST")
  if(CMAKE_CROSSCOMPILING AND NOT test_ARM64)
    return()
  endif()
  add_executable(${name} ${test_SOURCES})
  sframe_compile_as_test(${name})
  target_link_libraries(${name} PRIVATE selftest_harness nlohmann_json::nlohmann_json ${test_LIBRARIES})
  add_dependencies(selftests ${name})

  if(NOT test_COST)
    set(test_COST 40)
  endif()
  if(NOT test_NEEDS)
    set(test_NEEDS selftest_subjects)
  endif()
  set(options ${test_GUEST})
  if(CMAKE_CROSSCOMPILING AND test_ARM64_GUEST)
    set(options ${test_ARM64_GUEST})
  endif()
  foreach(file IN LISTS test_RUNTIMES)
    list(APPEND options --add-if-there "${SELFTESTS}/runtimes/${file}=/selftests/runtimes/${file}")
    list(APPEND test_NEEDS selftest_runtimes)
  endforeach()
  list(APPEND options --add "${SELFTESTS}/${name}=/selftests/${name}")
  if(test_DEBUG)
    set_property(GLOBAL APPEND PROPERTY debug_guest_${test_DEBUG} ${name})
    set_property(GLOBAL APPEND PROPERTY debug_guest_${test_DEBUG}_options ${options})
  endif()
  if(test_ONE_CPU)
    list(PREPEND options --cpus 1)
  endif()
  # The QEMU of parallel guests is as quick with ASLR, so they are the ones that cover it.
  if(test_RACES)
    list(APPEND options --parallel)
  else()
    list(APPEND options --no-aslr)
  endif()

  kernels_of_selftest(kernels)
  foreach(kernel IN LISTS kernels)
    part_of_selftest(part ${kernel})
    set(command /selftests/${name})
    if(kernel STREQUAL 6.1-arm64 AND name STREQUAL steps_test)
      # The other workloads would check the same tables again. This one enters the kernel's vDSO.
      list(APPEND command --gtest_filter=Steps.Glibc)
    elseif(CMAKE_CROSSCOMPILING AND name STREQUAL fix_test)
      list(APPEND command --gtest_filter=Fix.Sqlite:Fix.OpenSsl:Fix.Go)
    elseif(CMAKE_CROSSCOMPILING AND name STREQUAL java_test)
      list(APPEND command --gtest_filter=Jdk/*)
    endif()
    sframe_guest_test(${kernel} ${name} ${part} NEEDS ${name} ${test_NEEDS} COST ${test_COST}
      RUN --timeout 2700 ${options} ${subjects} -- ${command})
  endforeach()
endfunction()

# sframe_debug_guest(GUEST PART OPTION...)
# The debug kernel takes over a minute to boot and to scan for leaks, so several selftests share a
# guest. It leaves out most mutants, and the cases that would take minutes there.
function(sframe_debug_guest guest part)
  get_property(tests GLOBAL PROPERTY debug_guest_${guest})
  get_property(options GLOBAL PROPERTY debug_guest_${guest}_options)
  list(JOIN tests , name)
  sframe_guest_test(debug ${name} ${part} NEEDS ${tests} selftest_subjects COST 300
    RUN ${options} ${ARGN} ${subjects} --timeout 2700 --memory 1024
    --add "${SELFTESTS}/run_kselftest.sh=/selftests/run_kselftest.sh"
    --add "${SELFTESTS}/settings=/selftests/settings"
    -- env SFRAME_MUTANTS=300 SFRAME_PATIENCE_SECONDS=600
    GTEST_FILTER=-Mappings.ProcessWithThousands*:Memory.Bystander*
    /selftests/run_kselftest.sh ${tests})
endfunction()

# This and the next read the options of the sframe_selftest() that calls them.
function(kernels_of_selftest result)
  if(CMAKE_CROSSCOMPILING)
    set(kernels 6.1-arm64 6.12-arm64)
    if(test_ARM64_KERNELS)
      set(kernels ${test_ARM64_KERNELS})
    elseif(test_ARM64_16K)
      list(APPEND kernels 6.12-arm64-16k)
    endif()
  else()
    set(kernels 5.10 6.1 6.12 6.12-rt 7.3)
    if(test_KERNELS OR KERNELS IN_LIST test_KEYWORDS_MISSING_VALUES)
      set(kernels ${test_KERNELS})
    endif()
    if(test_RACES)
      list(APPEND kernels kcsan)
    endif()
  endif()
  set(${result} ${kernels} PARENT_SCOPE)
endfunction()

function(part_of_selftest result kernel)
  if(test_PART)
    set(part ${test_PART})
  elseif(kernel STREQUAL 6.12)
    set(part quick)
  elseif(kernel STREQUAL 6.12-arm64-16k)
    set(part 6.12-arm64)
  elseif(test_HOOKS AND CMAKE_CROSSCOMPILING)
    set(part arm64-hooks)
  elseif(test_HOOKS)
    set(part hooks)
  else()
    set(part ${kernel})
  endif()
  set(${result} ${part} PARENT_SCOPE)
endfunction()
