# SPDX-License-Identifier: GPL-2.0-or-later
pkg_check_modules(libbpf REQUIRED IMPORTED_TARGET libbpf>=1.0)
find_program(SFRAME_CLANG clang REQUIRED)
find_program(SFRAME_BPFTOOL bpftool PATHS /usr/sbin /sbin REQUIRED)

# For the BPF target, clang does not look where Debian keeps <asm/*.h>.
set(bpf_includes ${libbpf_INCLUDE_DIRS} "/usr/include/${CMAKE_LIBRARY_ARCHITECTURE}")
list(TRANSFORM bpf_includes PREPEND -I)
add_custom_command(OUTPUT stacks.skel.h BYPRODUCTS stacks.bpf.o
  COMMAND "${SFRAME_CLANG}" -target bpf -D__TARGET_ARCH_x86 -O2 -g -Wall
    $<$<BOOL:${SFRAME_WERROR}>:-Werror> ${bpf_includes} "-ffile-prefix-map=${SFRAME_ROOT}/="
    -c "${CMAKE_CURRENT_SOURCE_DIR}/stacks.bpf.c" -o stacks.bpf.o
  COMMAND "${SFRAME_BPFTOOL}" gen object stacks.linked.o stacks.bpf.o
  COMMAND "${SFRAME_BPFTOOL}" gen skeleton stacks.linked.o name stacks_bpf > stacks.skel.h
  DEPENDS stacks.bpf.c stacks.h COMMAND_EXPAND_LISTS VERBATIM)

add_library(sframe_record STATIC
  command.cpp event.cpp record.cpp sampler.cpp side_band.cpp stacks.skel.h)
target_include_directories(sframe_record SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(sframe_record
  PUBLIC sframe_profile PRIVATE sframe_supply fmt::fmt PkgConfig::libbpf)
