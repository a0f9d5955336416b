# SPDX-License-Identifier: GPL-2.0-or-later
get_property(stepper_sources TARGET sframe_jit PROPERTY STEPPER_SOURCES)
add_library(native_steppers STATIC ${stepper_sources})
set_target_properties(native_steppers PROPERTIES UNITY_BUILD OFF)
target_compile_definitions(native_steppers PRIVATE "__weak=__attribute__((__weak__))")
target_include_directories(native_steppers PRIVATE "${SFRAME_ROOT}/include")

add_library(native_stepping STATIC jit_shadow.cpp jit_shadow_${CMAKE_SYSTEM_PROCESSOR}.cpp thread.cpp
  walker.cpp "${SFRAME_ROOT}/module/core/walk.c")
# "." comes first, so that the walker finds this host.h and not the module's.
target_include_directories(native_stepping PRIVATE .)
target_link_libraries(native_stepping PUBLIC sframe_jit native_steppers stepping sframe_gen)

# There is no arm64 CPU to step on but a guest's.
if(CMAKE_CROSSCOMPILING)
  target_compile_definitions(native_stepping PRIVATE SFRAME_WALK_ARM64)
  add_executable(java_steps_test EXCLUDE_FROM_ALL java_test.cpp)
  sframe_compile_as_test(java_steps_test)
  target_link_libraries(java_steps_test PRIVATE native_stepping)
  target_compile_definitions(java_steps_test PRIVATE SELFTESTS="/selftests")
  foreach(version 17 21 25)
    sframe_guest_test(6.12-arm64 java_steps_${version} java-arm64 COST 300
      NEEDS java_steps_test selftest_runtimes selftest_jdks
      RUN --new-qemu --no-module --no-aslr --timeout 2700 --add $<TARGET_FILE:java_steps_test>=/java_steps_test
        --add "${CMAKE_BINARY_DIR}/selftests/jdks/${version}=/selftests/jdks/${version}"
        --add "${CMAKE_BINARY_DIR}/selftests/runtimes/classes=/selftests/runtimes/classes"
      -- env SFRAME_JIT_STEPS=20000 /java_steps_test --gtest_filter=*.Steps*/${version}:*.AKnownChain*/${version})
  endforeach()
  return()
endif()

target_compile_definitions(native_steppers PRIVATE STEPPER_X86_64)
target_compile_definitions(native_stepping PRIVATE SFRAME_WALK_X86_64)
target_sources(native_stepping PRIVATE stepper.cpp)

sframe_native_test(native_steps_test SOURCES steps_test.cpp LIBRARIES native_stepping COST 50)
target_compile_definitions(native_steps_test PRIVATE RUNTIMES="${CMAKE_BINARY_DIR}/selftests/runtimes")
add_dependencies(native_steps_test selftest_subjects selftest_runtimes)

sframe_native_test(native_jit_test SOURCES java_test.cpp scripts_test.cpp
  LIBRARIES native_stepping COST 50 PART tools)
target_compile_definitions(native_jit_test PRIVATE BUILD="${CMAKE_BINARY_DIR}"
  SELFTESTS="${CMAKE_BINARY_DIR}/selftests")
add_dependencies(native_jit_test selftest_runtimes selftest_jdks)
