# SPDX-License-Identifier: GPL-2.0-or-later
# Tests of the sframe-lint program. Its library's are in ../unit/lint.
if(CMAKE_CROSSCOMPILING)
  sframe_test(lint.fix-arm64 arm64-hooks
    COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/fix-arm64.sh" "${SFRAME_HOST_BUILD}/bin/sframe-lint")
  return()
endif()

function(sframe_lint_test name)
  sframe_test(lint.${name} quick NEEDS tools COST 20
    COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/${name}.sh" $<TARGET_FILE:sframe-lint> ${ARGN})
endfunction()

foreach(name adoption causes command-line fix fix-afterwards fix-loadable fix-safety gate habits
    instructions packages post-build)
  sframe_lint_test(${name})
endforeach()
if(NOT SFRAME_SANITIZE)
  sframe_lint_test(limits $<$<BOOL:${SFRAME_CTL}>:${CMAKE_BINARY_DIR}/bin/sframectl>)
  foreach(name package-limits recipes)
    sframe_test(lint.${name} tools NEEDS tools COST 20
      COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/${name}.sh" $<TARGET_FILE:sframe-lint>)
  endforeach()
endif()

if(SFRAME_KEEP_ASSEMBLY)
  set(objects sframe-lint sframe_lint sframe_elf sframe_base sframe_arch sframe_cfi sframe_rules
    sframe_gen sframe_fix)
  list(TRANSFORM objects REPLACE .+ "$<TARGET_OBJECTS:\\0>")
  sframe_lint_test(own-sources $<TARGET_FILE:sframe_core> ${objects})
endif()
