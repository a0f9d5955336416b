# SPDX-License-Identifier: GPL-2.0-or-later
# The script goes into every flame graph, and so into the program.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS flame_graph.js)
file(READ flame_graph.js script)
file(CONFIGURE OUTPUT flame_graph_script.inc CONTENT "R\"script(@script@)script\"\n" @ONLY)

pkg_check_modules(libbpf REQUIRED IMPORTED_TARGET libbpf>=1.0)
find_program(SFRAME_CLANG clang REQUIRED)
find_program(SFRAME_BPFTOOL bpftool PATHS /usr/sbin /sbin REQUIRED)

# libbpf's headers need to be told whose registers a sample has.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set(bpf_arch x86)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  set(bpf_arch arm64)
else()
  message(FATAL_ERROR "sframectl does not support ${CMAKE_SYSTEM_PROCESSOR}; use 'make lint-only'")
endif()

# For the BPF target, clang does not look where Debian keeps <asm/*.h>.
set(bpf_includes ${libbpf_INCLUDE_DIRS} "${CMAKE_SYSROOT}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE}")
list(TRANSFORM bpf_includes PREPEND -I)
add_custom_command(OUTPUT stacks.skel.h BYPRODUCTS stacks.bpf.o
  COMMAND "${SFRAME_CLANG}" -target bpf -mcpu=v2 -D__TARGET_ARCH_${bpf_arch} -O2 -g -Wall
    $<$<BOOL:${SFRAME_WERROR}>:-Werror> ${bpf_includes} "-ffile-prefix-map=${SFRAME_ROOT}/="
    -c "${CMAKE_CURRENT_SOURCE_DIR}/record/stacks.bpf.c" -o stacks.bpf.o
  COMMAND "${SFRAME_BPFTOOL}" gen object stacks.linked.o stacks.bpf.o
  COMMAND "${SFRAME_BPFTOOL}" gen skeleton stacks.linked.o name stacks_bpf > stacks.skel.h
  DEPENDS record/stacks.bpf.c record/stacks.h COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(sframe_skeleton DEPENDS stacks.skel.h)

sframe_library(sframe_profile
  call_tree.cpp flame_graph.cpp flat_report.cpp mapped_file.cpp name_book.cpp namer.cpp placer.cpp
  pprof.cpp report.cpp text_report.cpp timeline.cpp tracker.cpp record/bpf_features.cpp
  record/cgroup.cpp record/command.cpp record/event.cpp record/interrupts.cpp record/record.cpp
  record/sampler.cpp record/side_band.cpp record/stack_maps.cpp record/tables.cpp record/user.cpp)
add_dependencies(sframe_profile sframe_skeleton)
target_compile_definitions(sframe_profile PRIVATE ZLIB_CONST)
target_include_directories(sframe_profile SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(sframe_profile PUBLIC sframe_symbols PRIVATE sframe_supply PkgConfig::libbpf)
