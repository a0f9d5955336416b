# SPDX-License-Identifier: GPL-2.0-or-later
sframe_native_test(rules_test SOURCES analyser_test.cpp rule_map_test.cpp LIBRARIES sframe_gen)

# The same assembly twice: with the CFI that it should get, and with none, or with wrong CFI.
find_program(SFRAME_CLANG clang REQUIRED)
set(assemble_x86_64 "${SFRAME_GCC}")
set(assemble_arm64 "${SFRAME_CLANG}" -target aarch64-linux-gnu -fuse-ld=lld -Wl,-Ttext=0x20000)
foreach(arch x86_64 arm64)
  foreach(variant right bare)
    string(TOUPPER ${variant} macro)
    add_custom_command(OUTPUT idioms-${arch}-${variant}.so
      COMMAND ${assemble_${arch}} -D${macro} -shared -nostdlib -Wl,-e,_start
        "${CMAKE_CURRENT_SOURCE_DIR}/idioms-${arch}.S" -o idioms-${arch}-${variant}.so
      DEPENDS idioms-${arch}.S)
    target_sources(rules_test PRIVATE idioms-${arch}-${variant}.so)
  endforeach()
  add_custom_command(OUTPUT idioms-${arch}-foreign.so DEPENDS foreign.S
    COMMAND ${assemble_${arch}} -shared -nostdlib "${CMAKE_CURRENT_SOURCE_DIR}/foreign.S"
      -o idioms-${arch}-foreign.so)
  target_sources(rules_test PRIVATE idioms-${arch}-foreign.so)
endforeach()
target_compile_definitions(rules_test PRIVATE IDIOMS="${CMAKE_CURRENT_BINARY_DIR}/idioms-")
