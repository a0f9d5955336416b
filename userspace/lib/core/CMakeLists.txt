# SPDX-License-Identifier: GPL-2.0-or-later
# The very files that the module compiles.
file(GLOB core_sources CONFIGURE_DEPENDS "${SFRAME_ROOT}/module/core/*.c")
add_library(sframe_core STATIC ${core_sources} codes.cpp core.cpp file.cpp)
# They are compiled apart in the kernel, so their private names may repeat.
set_target_properties(sframe_core PROPERTIES UNITY_BUILD OFF)
# "." comes first, so that the walker finds this host.h and not the module's.
target_include_directories(sframe_core
  PRIVATE .
  PUBLIC "${SFRAME_ROOT}/include" "${SFRAME_ROOT}/module")
target_link_libraries(sframe_core PUBLIC sframe_base)
# Only tests and benchmarks walk stacks in user space, and theirs are x86-64 stacks.
target_compile_definitions(sframe_core PUBLIC SFRAME_WALK_X86_64)
