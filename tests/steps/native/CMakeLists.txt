# SPDX-License-Identifier: GPL-2.0-or-later
add_library(native_stepping STATIC stepper.cpp walker.cpp "${SFRAME_ROOT}/module/core/walk.c")
# "." comes first, so that the walker finds this host.h and not the module's.
target_include_directories(native_stepping PRIVATE .)
target_compile_definitions(native_stepping PRIVATE SFRAME_WALK_X86_64)
target_link_libraries(native_stepping PUBLIC stepping sframe_gen)

sframe_native_test(native_steps_test SOURCES steps_test.cpp LIBRARIES native_stepping COST 50)
target_compile_definitions(native_steps_test PRIVATE RUNTIMES="${CMAKE_BINARY_DIR}/selftests/runtimes")
add_dependencies(native_steps_test selftest_subjects selftest_runtimes)
