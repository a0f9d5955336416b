# SPDX-License-Identifier: GPL-2.0-or-later
# The very files that the module compiles.
file(GLOB core_sources CONFIGURE_DEPENDS "${SFRAME_ROOT}/module/core/*.c")
list(FILTER core_sources EXCLUDE REGEX "/walk\\.c$")
add_library(sframe_module_core OBJECT ${core_sources})
# They are compiled apart in the kernel, so their private names may repeat.
set_target_properties(sframe_module_core PROPERTIES UNITY_BUILD OFF)
target_include_directories(sframe_module_core PUBLIC "${SFRAME_ROOT}/include" "${SFRAME_ROOT}/module")

sframe_library(sframe_core codes.cpp core.cpp file.cpp)
target_link_libraries(sframe_core PUBLIC sframe_module_core sframe_base)

# Only tests and benchmarks walk stacks in user space. Each links one of these.
foreach(arch x86_64 arm64)
  add_library(sframe_walk_${arch} STATIC EXCLUDE_FROM_ALL "${SFRAME_ROOT}/module/core/walk.c")
  string(TOUPPER ${arch} macro)
  target_compile_definitions(sframe_walk_${arch} PUBLIC SFRAME_WALK_${macro})
  # "." comes first, so that the walker finds this host.h and not the module's.
  target_include_directories(sframe_walk_${arch} PRIVATE .)
  target_link_libraries(sframe_walk_${arch} PUBLIC sframe_core)
endforeach()
