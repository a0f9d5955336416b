# SPDX-License-Identifier: GPL-2.0-or-later
get_property(stepper_sources TARGET sframe_jit PROPERTY STEPPER_SOURCES)
add_library(native_steppers STATIC ${stepper_sources})
set_target_properties(native_steppers PROPERTIES UNITY_BUILD OFF)
target_compile_definitions(native_steppers PRIVATE STEPPER_X86_64
  "__weak=__attribute__((__weak__))")
target_include_directories(native_steppers PRIVATE "${SFRAME_ROOT}/include")

add_library(native_stepping STATIC jit_shadow.cpp stepper.cpp thread.cpp walker.cpp
  "${SFRAME_ROOT}/module/core/walk.c")
target_link_libraries(native_stepping PUBLIC sframe_jit native_steppers)
# "." comes first, so that the walker finds this host.h and not the module's.
target_include_directories(native_stepping PRIVATE .)
target_compile_definitions(native_stepping PRIVATE SFRAME_WALK_X86_64)
target_link_libraries(native_stepping PUBLIC stepping sframe_gen)

sframe_native_test(native_steps_test SOURCES steps_test.cpp LIBRARIES native_stepping COST 50)
target_compile_definitions(native_steps_test PRIVATE RUNTIMES="${CMAKE_BINARY_DIR}/selftests/runtimes")
add_dependencies(native_steps_test selftest_subjects selftest_runtimes)

sframe_native_test(native_jit_test SOURCES java_test.cpp scripts_test.cpp
  LIBRARIES native_stepping COST 50 PART tools)
target_compile_definitions(native_jit_test PRIVATE BUILD="${CMAKE_BINARY_DIR}")
add_dependencies(native_jit_test selftest_runtimes)
