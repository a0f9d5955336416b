# SPDX-License-Identifier: GPL-2.0-or-later
sframe_unit_test(rules_test SOURCES analyser_test.cpp rule_map_test.cpp LIBRARIES sframe_gen)

# The same assembly twice: with the CFI that it should get, and with none, or with wrong CFI.
foreach(variant right bare)
  string(TOUPPER ${variant} macro)
  add_custom_command(OUTPUT idioms-${variant}.so
    COMMAND "${CMAKE_C_COMPILER}" -D${macro} -shared -nostdlib -Wl,-e,_start
      "${CMAKE_CURRENT_SOURCE_DIR}/idioms.S" -o idioms-${variant}.so
    DEPENDS idioms.S)
  target_sources(rules_test PRIVATE idioms-${variant}.so)
endforeach()
target_compile_definitions(rules_test PRIVATE IDIOMS="${CMAKE_CURRENT_BINARY_DIR}/idioms-")
