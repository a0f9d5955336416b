# SPDX-License-Identifier: GPL-2.0-or-later
sframe_native_test(cfi_test SOURCES cfi_test.cpp LIBRARIES sframe_cfi libdw_oracle)

find_program(SFRAME_CLANG clang REQUIRED)

sframe_native_test(debug_frame_test SOURCES debug_frame_test.cpp
  LIBRARIES sframe_cfi sframe_elf)
target_compile_definitions(debug_frame_test PRIVATE INPUTS="${CMAKE_CURRENT_BINARY_DIR}/inputs/")

# cfi_input(NAME SOURCE COMPILER option...) builds the same library in every build type.
function(cfi_input name source compiler)
  add_custom_command(OUTPUT inputs/${name}
    COMMAND "${CMAKE_COMMAND}" -E make_directory inputs
    COMMAND "${compiler}" -O2 -shared -fPIC -nostdlib ${ARGN}
      "${CMAKE_CURRENT_SOURCE_DIR}/inputs/${source}" -o inputs/${name}
    DEPENDS inputs/${source} VERBATIM)
  target_sources(debug_frame_test PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/inputs/${name}")
endfunction()

set(debug -g -fno-asynchronous-unwind-tables)
set(discard -ffunction-sections -Wl,--gc-sections)
cfi_input(gcc frames.c "${SFRAME_GCC}" ${debug})
cfi_input(gcc_v4 frames.c "${SFRAME_GCC}" ${debug} -Wa,--gdwarf-cie-version=4)
cfi_input(gcc_64 frames.c "${SFRAME_GCC}" ${debug} -gdwarf64 -fno-dwarf2-cfi-asm)
cfi_input(clang frames.c "${SFRAME_CLANG}" ${debug})
cfi_input(clang_64 frames.c "${SFRAME_CLANG}" ${debug} -gdwarf64)
foreach(method zlib zlib-gnu zstd)
  string(MAKE_C_IDENTIFIER ${method} name)
  cfi_input(${name} frames.c "${SFRAME_GCC}" ${debug} -Wl,--compress-debug-sections=${method})
endforeach()
cfi_input(discarded_0 frames.c "${SFRAME_GCC}" ${debug} ${discard})
cfi_input(discarded_max frames.c "${SFRAME_GCC}" ${debug} ${discard} -fuse-ld=lld
  -Wl,-z,dead-reloc-in-nonalloc=.debug_frame=0xffffffffffffffff)
cfi_input(eh_frame_v4 frames.c "${SFRAME_GCC}" -Wa,--gdwarf-cie-version=4
  -Wl,--no-ld-generated-unwind-info)
cfi_input(signal signal.s "${SFRAME_GCC}")
