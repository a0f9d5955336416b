# SPDX-License-Identifier: GPL-2.0-or-later
sframe_library(sframe_jit hotspot.cpp php.cpp recognise.cpp steppers.cpp)
target_link_libraries(sframe_jit PUBLIC sframe_core sframe_elf)

set(steppers main cpython hotspot hotspot_code)
if(bpf_arch STREQUAL x86)
  list(APPEND steppers hotspot_x86 luajit php v8 yjit x86_decode x86_run)
  set(stepper_arch -DSTEPPER_X86_64)
else()
  list(APPEND steppers hotspot_arm64 arm64_run)
endif()
list(TRANSFORM steppers REPLACE ".+" "${CMAKE_CURRENT_SOURCE_DIR}/steppers/\\0.bpf.c")
file(GLOB stepper_headers CONFIGURE_DEPENDS steppers/*.h "${SFRAME_ROOT}/include/sframe/jit.h")
sframe_bpf_skeleton(sframe_jit steppers SOURCES ${steppers} HEADERS ${stepper_headers}
  OPTIONS -mcpu=v2 -Wextra ${stepper_arch} "-I${SFRAME_ROOT}/include")
# The tests compile them natively.
set_property(TARGET sframe_jit PROPERTY STEPPER_SOURCES ${steppers})
