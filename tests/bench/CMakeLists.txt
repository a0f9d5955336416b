# SPDX-License-Identifier: GPL-2.0-or-later
# The programs behind scripts/bench.
set(CMAKE_UNITY_BUILD OFF)
set(SELFTESTS "${CMAKE_BINARY_DIR}/selftests")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/bench")

sframe_subject(chain-sframe.so chain.cpp COMPILE -Wa,--gsframe)
sframe_subject(chain-fp.so chain.cpp COMPILE -fno-omit-frame-pointer -DKEEP_FRAME_POINTER)

# With frame pointers, its own frames suit either walker.
add_executable(guest_bench guest_bench.cpp guest_samples.cpp)
target_link_libraries(guest_bench PRIVATE selftest_harness)
target_compile_options(guest_bench PRIVATE -fno-omit-frame-pointer)
add_dependencies(guest_bench selftest_subjects)

if(CMAKE_CROSSCOMPILING)
  return()
endif()

add_library(footprint MODULE footprint.cpp)
target_include_directories(footprint PRIVATE "${SFRAME_ROOT}/tests")
target_link_libraries(footprint PRIVATE fmt::fmt)
set_target_properties(footprint PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/bench")

find_package(benchmark REQUIRED)
pkg_check_modules(libunwind REQUIRED IMPORTED_TARGET libunwind)
execute_process(COMMAND "${SFRAME_ROOT}/scripts/get-binutils" 2.46.1
  OUTPUT_VARIABLE binutils OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
get_filename_component(binutils_prefix "${binutils}/../.." ABSOLUTE)

add_library(bench_libsframe STATIC libsframe.cpp)
target_include_directories(bench_libsframe PUBLIC "${SFRAME_ROOT}/tests")
target_compile_options(bench_libsframe PRIVATE -idirafter "${binutils_prefix}/include")
target_link_libraries(bench_libsframe PUBLIC fmt::fmt "${binutils_prefix}/lib/libsframe.a")

add_executable(native_bench native_bench.cpp native_lookup.cpp native_walk.cpp
  native_cold.cpp chain.cpp)
target_link_libraries(native_bench PRIVATE
  bench_libsframe sframe_gen sframe_walk_x86_64 benchmark::benchmark PkgConfig::libunwind)
set_source_files_properties(native_cold.cpp PROPERTIES COMPILE_OPTIONS -fno-omit-frame-pointer)
target_compile_definitions(native_bench PRIVATE "CHAIN_LIBRARY=\"${SELFTESTS}/subjects/chain-fp.so\"")
add_dependencies(native_bench subject_chain_fp_so)
