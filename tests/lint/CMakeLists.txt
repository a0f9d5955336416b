# SPDX-License-Identifier: GPL-2.0-or-later
# Tests of the sframe-lint program. Its library's are in ../unit/lint.
function(sframe_lint_test name)
  add_test(NAME lint-${name}
    COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/${name}.sh" $<TARGET_FILE:sframe-lint> ${ARGN}
    COMMAND_EXPAND_LISTS)
  set_tests_properties(lint-${name} PROPERTIES LABELS lint SKIP_RETURN_CODE 4 TIMEOUT 600)
endfunction()

sframe_lint_test(adoption)
sframe_lint_test(command-line)
sframe_lint_test(fix)
sframe_lint_test(fix-safety)
sframe_lint_test(gate)
sframe_lint_test(instructions)
sframe_lint_test(post-build)
if(NOT SFRAME_SANITIZE)
  sframe_lint_test(limits $<$<BOOL:${SFRAME_CTL}>:${CMAKE_BINARY_DIR}/bin/sframectl>)
endif()

# The build keeps its assembly, so that each binutils release can assemble it at little cost.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND NOT SFRAME_SANITIZE)
  set(objects)
  foreach(target sframe-lint sframe_lint sframe_elf sframe_base sframe_arch sframe_cfi sframe_rules
      sframe_gen sframe_fix)
    target_compile_options(${target} PRIVATE -save-temps=obj)
    list(APPEND objects $<TARGET_OBJECTS:${target}>)
  endforeach()
  sframe_lint_test(own-sources $<TARGET_FILE:sframe_core> ${objects})
endif()
