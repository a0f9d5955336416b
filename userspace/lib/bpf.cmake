# SPDX-License-Identifier: GPL-2.0-or-later
pkg_check_modules(libbpf REQUIRED IMPORTED_TARGET GLOBAL libbpf>=1.0)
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

# Compiles and links BPF sources into NAME.skel.h, which the library TARGET can then include.
function(sframe_bpf_skeleton target name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "SOURCES;HEADERS;OPTIONS")
  foreach(source IN LISTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source STEM stem)
    add_custom_command(OUTPUT ${stem}.bpf.o
      COMMAND "${SFRAME_CLANG}" -target bpf -D__TARGET_ARCH_${bpf_arch} -O2 -g -Wall ${arg_OPTIONS}
        $<$<BOOL:${SFRAME_WERROR}>:-Werror> ${bpf_includes} "-ffile-prefix-map=${SFRAME_ROOT}/="
        -c "${source}" -o ${stem}.bpf.o
      DEPENDS "${source}" ${arg_HEADERS} COMMAND_EXPAND_LISTS VERBATIM)
    list(APPEND objects ${stem}.bpf.o)
  endforeach()
  add_custom_command(OUTPUT ${name}.skel.h BYPRODUCTS ${name}.linked.o
    COMMAND "${SFRAME_BPFTOOL}" gen object ${name}.linked.o ${objects}
    COMMAND "${SFRAME_BPFTOOL}" gen skeleton ${name}.linked.o name ${name}_bpf > ${name}.skel.h
    DEPENDS ${objects} VERBATIM)
  add_custom_target(${target}_skeleton DEPENDS ${name}.skel.h)
  add_dependencies(${target} ${target}_skeleton)
  target_include_directories(${target} SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
  target_link_libraries(${target} PRIVATE PkgConfig::libbpf)
endfunction()
