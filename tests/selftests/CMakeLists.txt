# SPDX-License-Identifier: GPL-2.0-or-later
# Builds BUILD/selftests, a folder that runs on any test machine. CTest runs it only in guests.
set(SELFTESTS "${CMAKE_BINARY_DIR}/selftests")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${SELFTESTS}")
foreach(file run_kselftest.sh config settings)
  configure_file(${file} "${SELFTESTS}/${file}" COPYONLY)
endforeach()
install(DIRECTORY "${SELFTESTS}/" DESTINATION "${CMAKE_INSTALL_LIBEXECDIR}/sframe-unwind/selftests"
  USE_SOURCE_PERMISSIONS COMPONENT selftests EXCLUDE_FROM_ALL)

# Tests and subjects rely on which functions are in which object file.
set(CMAKE_UNITY_BUILD OFF)

# The part that subjects link too. It has no .sframe, so it mixes with any assembler's.
add_library(selftest_oracle STATIC harness/sampler.cpp harness/oracle.cpp)
target_include_directories(selftest_oracle PUBLIC . .. "${SFRAME_ROOT}/userspace/lib")

add_library(selftest_harness STATIC
  harness/costs.cpp harness/library.cpp harness/module.cpp harness/perf.cpp harness/stalling_fs.cpp)
sframe_compile_as_test(selftest_harness)
target_link_libraries(selftest_harness PUBLIC selftest_oracle sframe_core test_main)
target_compile_options(selftest_harness PRIVATE -fno-omit-frame-pointer)

# Apart from its test, so that it is optimised.
add_library(selftest_stepper STATIC harness/stepper.cpp harness/verdicts.cpp)
target_link_libraries(selftest_stepper PUBLIC selftest_harness stepping)

add_subdirectory(subjects)
add_custom_target(selftests)
add_dependencies(selftests selftest_subjects selftest_runtimes)
include(guests.cmake)

set(large --add "${SELFTESTS}/large=/selftests/large")

sframe_selftest(stacks_test ONE_CPU SOURCES stacks_test.cpp DEBUG stacks ARM64 ARM64_16K)
sframe_selftest(mappings_test RACES DEBUG hooks SOURCES mappings_test.cpp jit_test.cpp ARM64)
# Otherwise arm64's constants would be executable.
target_link_options(mappings_test PRIVATE -Wl,-z,separate-code)
sframe_selftest(contexts_test RACES DEBUG hooks SOURCES contexts_test.cpp ARM64)
sframe_selftest(harm_test COST 60 RACES DEBUG hooks SOURCES harm_test.cpp device_test.cpp stalls_test.cpp
  GUEST ${large})
sframe_selftest(memory_test SOURCES memory_test.cpp DEBUG memory GUEST ${large} --memory 448)
sframe_selftest(costs_test SOURCES costs_test.cpp KERNELS 6.12 GUEST ${large} --icount)
sframe_selftest(limits_test ONE_CPU SOURCES limits_test.cpp DEBUG memory)
sframe_selftest(verdicts_test ONE_CPU SOURCES verdicts_test.cpp DEBUG stacks ARM64)
sframe_selftest(profilers_test ONE_CPU SOURCES profilers_test.cpp ARM64
  GUEST --program perf --program bpftrace)
sframe_selftest(faults_test COST 100 SOURCES faults_test.cpp KERNELS DEBUG memory)
sframe_selftest(soak_test RACES DEBUG hooks SOURCES soak_test.cpp)
if(SFRAME_CTL)
  sframe_selftest(machine_test HOOKS DEBUG serving SOURCES machine_test.cpp ARM64 ARM64_16K
    NEEDS subject_v1_shapes subject_v1_hop_so)
  # On arm64 a step takes so long that, by the host's clock, the vDSO would read the time for ever.
  sframe_selftest(add_test ONE_CPU SOURCES add_test.cpp causes_test.cpp status_test.cpp DEBUG stacks
    ARM64 ARM64_16K ARM64_GUEST --icount)
  sframe_selftest(serve_test RACES DEBUG serving SOURCES serve_test.cpp daemon_test.cpp
    LIBRARIES sframe_elf GUEST ${large} ARM64)
  sframe_selftest(effects_test RACES DEBUG effects SOURCES invisible_test.cpp waits_test.cpp ARM64)
  sframe_selftest(tables_test RACES DEBUG memory SOURCES missing_test.cpp moved_test.cpp patched_test.cpp
    GUEST ${large} ARM64)
  set(workloads go-debian-cgo go-current-cgo steps/glibc steps/frames)
  if(CMAKE_CROSSCOMPILING)
    list(APPEND workloads go-debian-grow go-current-grow steps/throw steps/openssl steps/musl steps/gmp)
  endif()
  sframe_selftest(steps_test COST 80 ONE_CPU SOURCES steps_test.cpp LIBRARIES selftest_stepper
    RUNTIMES ${workloads} KERNELS 6.12 GUEST --avx2 ARM64 ARM64_GUEST --icount)
  sframe_selftest(gaps_test ONE_CPU SOURCES first_run_test.cpp gaps_test.cpp GUEST --program perf ARM64)
  # Debian's node reads these parts of itself at start-up.
  foreach(part acorn acorn-walk cjs-module-lexer undici)
    if(EXISTS /usr/share/nodejs/${part})
      list(APPEND node_parts --add /usr/share/nodejs/${part})
    endif()
  endforeach()
  sframe_selftest(runtimes_test ONE_CPU SOURCES runtimes_test.cpp
    RUNTIMES recurse-go recurse.js hop-huge.so GUEST --program node ${node_parts})
  set(opcache /usr/lib/php/20220829/opcache.so)
  sframe_selftest(languages_test COST 400 ONE_CPU SOURCES languages_test.cpp RUNTIMES . KERNELS 6.12 PART tools
    GUEST --program perf --program grep --program luajit --program djpeg --program node
      ${node_parts} --program php --add-if-there "${opcache}" --program ruby)
  set(java --memory 3072 --add "${SELFTESTS}/jdks=/selftests/jdks" --program perf)
  if(CMAKE_CROSSCOMPILING)
    set(java_part java-arm64)
  else()
    set(java_part tools)
  endif()
  sframe_selftest(java_test COST 600 ONE_CPU SOURCES java_test.cpp RUNTIMES classes NEEDS selftest_jdks
    KERNELS 6.12 PART ${java_part} GUEST ${java} --program bpftrace --program setpriv
    ARM64 ARM64_KERNELS 6.12-arm64 ARM64_GUEST ${java} --new-qemu)
  set(fixed --icount --program perf --program sqlite3 --program openssl)
  # Linux 6.1 treats a dynamic loader's last segment as later ones do not.
  sframe_selftest(fix_test COST 75 SOURCES fix_test.cpp RUNTIMES spin-rust go-debian KERNELS 6.1 6.12
    GUEST ${fixed} --program xz --program perl ARM64 ARM64_GUEST ${fixed})
  sframe_selftest(profile_test COST 140 SOURCES profile_test.cpp profile_options_test.cpp DEBUG stacks ARM64)
  # perf's scripts and the flame graph's need their languages' own libraries.
  file(GLOB libraries /usr/lib/perf-core/scripts/python /usr/lib/python3.* /usr/share/perl/5.*[0-9]
    /usr/lib/x86_64-linux-gnu/perl/5.*[0-9] /usr/share/perl5/Devel/NYTProf/flamegraph.pl)
  list(TRANSFORM libraries PREPEND "--add;")
  sframe_selftest(ecosystem_test COST 100 ONE_CPU SOURCES ecosystem_test.cpp KERNELS 6.12 PART tools
    RUNTIMES pprof spin-rust spin-rust-v0 go-debian-stripped go-current-stripped
    GUEST ${libraries} --program debuginfod --program debuginfod-find --program offcputime
      --program perf --program perl)
endif()
if(CMAKE_CROSSCOMPILING)
  return()
endif()

sframe_debug_guest(hooks races --parallel)
sframe_debug_guest(effects races --parallel)
sframe_debug_guest(serving debug --parallel)
sframe_debug_guest(stacks debug --no-aslr)
sframe_debug_guest(memory debug --no-aslr)

# An emulated CPU is slow to come upon a watched address, so each watch lasts longer.
sframe_guest_test(kcsan long_soak kcsan NEEDS soak_test selftest_subjects COST 700
  RUN --parallel --timeout 2700 ${subjects} --add "${SELFTESTS}/soak_test=/selftests/soak_test"
  -- bash -c "echo 500 >/sys/module/kcsan/parameters/udelay_task &&
    SFRAME_SOAK_SECONDS=600 SFRAME_SOAK_RELOADS=8 /selftests/soak_test")
if(SFRAME_CTL)
  sframe_guest_test(6.12 stress tools COST 300 RUN --no-aslr --timeout 2700 --program perf --program stress-ng
    --add "${CMAKE_CURRENT_SOURCE_DIR}/stress.sh=/stress" -- /stress)
endif()
