# SPDX-License-Identifier: GPL-2.0-or-later
# Builds BUILD/selftests, a folder that runs on any test machine. CTest runs it only in guests.
set(SELFTESTS "${CMAKE_BINARY_DIR}/selftests")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${SELFTESTS}")
foreach(file run_kselftest.sh config settings)
  configure_file(${file} "${SELFTESTS}/${file}" COPYONLY)
endforeach()
install(DIRECTORY "${SELFTESTS}/" DESTINATION "${CMAKE_INSTALL_LIBEXECDIR}/sframe-unwind/selftests"
  USE_SOURCE_PERMISSIONS COMPONENT selftests EXCLUDE_FROM_ALL)

set(host_build "${CMAKE_BINARY_DIR}")
if(CMAKE_CROSSCOMPILING)
  cmake_path(GET CMAKE_BINARY_DIR PARENT_PATH host_build)
  # A frame pointer does not lead to a caller that has none there, so the tests need a table.
  set(own_table -Wa,--gsframe)
endif()

# The part that subjects link too. It has no .sframe, so it mixes with any assembler's.
add_library(selftest_oracle STATIC harness/sampler.cpp harness/oracle.cpp)
target_include_directories(selftest_oracle PUBLIC . "${SFRAME_ROOT}/userspace/lib")

add_library(selftest_harness STATIC
  harness/ktap.cpp harness/library.cpp harness/module.cpp harness/perf.cpp harness/process.cpp
  harness/stalling_fs.cpp)
target_include_directories(selftest_harness PUBLIC "${SFRAME_ROOT}/tests")
target_link_libraries(selftest_harness PUBLIC selftest_oracle sframe_core fmt::fmt GTest::gmock)
target_compile_options(selftest_harness PRIVATE -O0 -fno-omit-frame-pointer PUBLIC ${own_table})

# Apart from its test, so that it is optimised.
add_library(selftest_stepping STATIC stepping/score.cpp stepping/shadow.cpp stepping/workload.cpp)
target_link_libraries(selftest_stepping PUBLIC selftest_harness)

add_subdirectory(subjects)
add_custom_target(selftests)
add_dependencies(selftests selftest_runtimes)

function(add_guest_test kernel name)
  add_test(NAME guest.${kernel}.${name} COMMAND "${SFRAME_ROOT}/tests/guest/run" ${kernel}
    --add "${SELFTESTS}/subjects=/selftests/subjects" ${ARGN})
  set_tests_properties(guest.${kernel}.${name} PROPERTIES
    LABELS "guest;kernel-${kernel}" SKIP_RETURN_CODE 4 TIMEOUT 3000
    ENVIRONMENT "SFRAME_BUILD=${host_build}")
endfunction()

# The debug kernel takes a minute to boot and to scan for leaks, so a group of tests shares a guest.
# It leaves out most mutants, and the cases that would take minutes there.
function(add_debug_kernel_test name group)
  set(filter -Limits.UnmappedCodeLeavesRoom*:Memory.Bystander*)
  get_property(options GLOBAL PROPERTY ${group}_options)
  add_guest_test(debug ${name} ${options} --timeout 2700 --memory 1024
    --add "${SELFTESTS}/run_kselftest.sh=/selftests/run_kselftest.sh"
    --add "${SELFTESTS}/settings=/selftests/settings"
    -- env SFRAME_MUTANTS=300 GTEST_FILTER=${filter} /selftests/run_kselftest.sh)
  set_tests_properties(guest.debug.${name} PROPERTIES COST 1000)
endfunction()

set(arm64 6.1-arm64 6.12-arm64)
set(further_kernels 5.10 6.12-rt 7.3)
set(stock 6.1 6.12 ${further_kernels})

# sframe_selftest(NAME SOURCES file... [LIBRARIES target...] [KERNELS name...] [WIDE name]
#                 [EVERYWHERE] [RACES] [STOCK_CPUS n] [GUEST option...]
#                 [ARM64 name...] [ARM64_GUEST option...])
# On the WIDE one of its kernels only scripts/test --all runs it, and so on the further kernels
# unless it is for EVERYWHERE. With RACES the CPUs run at once, and --all also runs it under KCSAN.
# GUEST options are those of tests/guest/run. STOCK_CPUS 1 is quicker where nothing races.
# A cross build has only the tests that name ARM64 kernels, and takes ARM64_GUEST if it is given.
function(sframe_selftest name)
  cmake_parse_arguments(PARSE_ARGV 1 test "EVERYWHERE;RACES" "STOCK_CPUS;WIDE"
    "SOURCES;LIBRARIES;KERNELS;GUEST;ARM64;ARM64_GUEST")
  if(CMAKE_CROSSCOMPILING AND NOT test_ARM64)
    return()
  elseif(CMAKE_CROSSCOMPILING AND test_ARM64_GUEST)
    set(test_GUEST ${test_ARM64_GUEST})
  endif()
  if(NOT test_STOCK_CPUS)
    set(test_STOCK_CPUS 2)
  endif()
  if(NOT test_KERNELS)
    set(test_KERNELS ${stock} debug)
  endif()
  if(NOT test_EVERYWHERE)
    list(APPEND test_WIDE ${further_kernels})
  endif()
  if(test_RACES)
    list(APPEND test_GUEST --parallel)
    list(APPEND test_KERNELS kcsan)
    list(APPEND test_WIDE kcsan)
  endif()
  if(CMAKE_CROSSCOMPILING)
    set(test_KERNELS ${test_ARM64})
    set(test_WIDE ${test_ARM64})
    if(test_EVERYWHERE)
      list(REMOVE_ITEM test_WIDE ${arm64})
    endif()
  endif()
  add_executable(${name} ${test_SOURCES})
  target_link_libraries(${name} PRIVATE selftest_harness ${test_LIBRARIES})
  target_compile_options(${name} PRIVATE -O0)
  # For arm64 CI builds only this test, and of the subjects only what it needs.
  if(CMAKE_CROSSCOMPILING AND test_EVERYWHERE)
    add_dependencies(${name} subject_v1_shapes subject_v1_hop_so)
  else()
    add_dependencies(${name} selftest_subjects)
  endif()
  add_dependencies(selftests ${name})
  set(options ${test_GUEST} --add "${SELFTESTS}/${name}=/selftests/${name}")
  foreach(kernel IN LISTS test_KERNELS)
    if(kernel MATCHES "^debug")
      set_property(GLOBAL APPEND PROPERTY ${kernel}_options ${options})
    else()
      add_guest_test(${kernel} ${name} --timeout 1200 --cpus ${test_STOCK_CPUS} ${options}
        -- /selftests/${name})
      if(kernel IN_LIST test_WIDE)
        set_property(TEST guest.${kernel}.${name} APPEND PROPERTY LABELS wide)
      endif()
    endif()
  endforeach()
endfunction()

sframe_selftest(stacks_test WIDE 6.1 STOCK_CPUS 1 SOURCES stacks_test.cpp
  ARM64 ${arm64} 6.12-arm64-16k)
sframe_selftest(mappings_test RACES WIDE 6.12 SOURCES mappings_test.cpp jit_test.cpp
  ARM64 ${arm64})
# Otherwise arm64's constants would be executable.
target_link_options(mappings_test PRIVATE -Wl,-z,separate-code)
sframe_selftest(contexts_test RACES WIDE 6.12 SOURCES contexts_test.cpp ARM64 ${arm64})
sframe_selftest(harm_test RACES WIDE 6.12 SOURCES harm_test.cpp requests_test.cpp stalls_test.cpp)
set(large --add "${SELFTESTS}/large=/selftests/large")
sframe_selftest(memory_test WIDE 6.12 SOURCES memory_test.cpp GUEST ${large} --memory 448)
sframe_selftest(costs_test SOURCES costs_test.cpp KERNELS 6.12 GUEST ${large} --icount)
sframe_selftest(limits_test WIDE 6.1 STOCK_CPUS 1 SOURCES limits_test.cpp ../support/raw_table.cpp
  KERNELS ${stock} debug-wide)
sframe_selftest(verdicts_test WIDE 6.1 STOCK_CPUS 1 SOURCES verdicts_test.cpp
  LIBRARIES nlohmann_json::nlohmann_json KERNELS ${stock} debug-wide ARM64 ${arm64})
sframe_selftest(profilers_test WIDE 6.1 STOCK_CPUS 1 SOURCES profilers_test.cpp
  LIBRARIES nlohmann_json::nlohmann_json KERNELS ${stock} GUEST --program perf --program bpftrace
  ARM64 ${arm64})
sframe_selftest(emulator_test SOURCES emulator_test.cpp KERNELS 6.12)
sframe_selftest(faults_test SOURCES faults_test.cpp KERNELS debug)
sframe_selftest(soak_test RACES WIDE 6.12 SOURCES soak_test.cpp)
if(SFRAME_CTL)
  sframe_selftest(machine_test EVERYWHERE SOURCES machine_test.cpp ARM64 ${arm64} 6.12-arm64-16k)
  # On arm64 a step takes so long that, by the host's clock, the vDSO would read the time for ever.
  sframe_selftest(add_test WIDE 6.1 STOCK_CPUS 1 SOURCES add_test.cpp status_test.cpp
    LIBRARIES nlohmann_json::nlohmann_json KERNELS ${stock} debug-wide
    ARM64 ${arm64} 6.12-arm64-16k ARM64_GUEST --icount)
  sframe_selftest(serve_test RACES WIDE 6.12 SOURCES serve_test.cpp daemon_test.cpp invisible_test.cpp
    LIBRARIES sframe_elf KERNELS ${stock} debug-wide GUEST ${large} ARM64 ${arm64})
  set(runtimes --add "${SELFTESTS}/runtimes=/selftests/runtimes")
  sframe_selftest(steps_test STOCK_CPUS 1 SOURCES steps_test.cpp
    LIBRARIES selftest_stepping sframe_elf KERNELS 6.12 GUEST --avx2 --timeout 2700 ${runtimes}
    ARM64 ${arm64} ARM64_GUEST --icount --timeout 2700 ${runtimes})
  sframe_selftest(gaps_test WIDE 6.1 STOCK_CPUS 1 SOURCES gaps_test.cpp
    KERNELS ${stock} GUEST --program perf ARM64 ${arm64})
  # Debian's node reads these parts of itself at start-up.
  foreach(part acorn acorn-walk cjs-module-lexer undici)
    if(EXISTS /usr/share/nodejs/${part})
      list(APPEND node_parts --add /usr/share/nodejs/${part})
    endif()
  endforeach()
  sframe_selftest(runtimes_test WIDE 6.1 STOCK_CPUS 1 SOURCES runtimes_test.cpp
    KERNELS ${stock} GUEST --program node ${node_parts} ${runtimes})
  sframe_selftest(languages_test WIDE 6.12 STOCK_CPUS 1 SOURCES languages_test.cpp
    LIBRARIES nlohmann_json::nlohmann_json KERNELS 6.12
    GUEST --program perf --program grep --program luajit --program djpeg --program node
      ${node_parts} ${runtimes} --timeout 2700)
  # Linux 6.1 treats a dynamic loader's last segment as later ones do not.
  sframe_selftest(fix_test SOURCES fix_test.cpp
    LIBRARIES nlohmann_json::nlohmann_json KERNELS 6.1
    GUEST --icount --program perf --program sqlite3 --program xz --program perl ${runtimes})
  sframe_selftest(profile_test WIDE 6.12 SOURCES profile_test.cpp profile_options_test.cpp
    KERNELS ${stock} debug-wide ARM64 ${arm64})
  # perf's scripts and the flame graph's need their languages' own libraries.
  file(GLOB libraries /usr/lib/perf-core/scripts/python /usr/lib/python3.* /usr/share/perl/5.*[0-9]
    /usr/lib/x86_64-linux-gnu/perl/5.*[0-9] /usr/share/perl5/Devel/NYTProf/flamegraph.pl)
  list(TRANSFORM libraries PREPEND "--add;")
  sframe_selftest(ecosystem_test WIDE 6.12 STOCK_CPUS 1 SOURCES ecosystem_test.cpp KERNELS 6.12
    GUEST ${runtimes} ${libraries} --program debuginfod --program debuginfod-find
      --program offcputime --program perf --program perl)
  add_dependencies(profile_test sframectl)
endif()
if(CMAKE_CROSSCOMPILING)
  return()
endif()

add_debug_kernel_test(all debug)
add_debug_kernel_test(wide debug-wide)
set_property(TEST guest.debug.wide APPEND PROPERTY LABELS wide)
# An emulated CPU is slow to come upon a watched address, so each watch lasts longer.
add_guest_test(kcsan long_soak --parallel --timeout 2700
  --add "${SELFTESTS}/soak_test=/selftests/soak_test"
  -- bash -c "echo 500 >/sys/module/kcsan/parameters/udelay_task &&
    SFRAME_SOAK_SECONDS=600 SFRAME_SOAK_RELOADS=8 /selftests/soak_test")
set_property(TEST guest.kcsan.long_soak APPEND PROPERTY LABELS wide)
if(SFRAME_CTL)
  # CTest starts the costliest first, so that no long test ends the run beside an idle CPU.
  set_tests_properties(guest.6.12.steps_test guest.6.1.profile_test PROPERTIES COST 500)
  add_guest_test(6.12 stress --timeout 2700 --program perf --program stress-ng
    --add "${CMAKE_CURRENT_SOURCE_DIR}/stress.sh=/stress" -- /stress)
  set_property(TEST guest.6.12.stress APPEND PROPERTY LABELS wide)
endif()
