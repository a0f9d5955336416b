# SPDX-License-Identifier: GPL-2.0-or-later
sframe_precompiled_headers(test_headers <random> <sstream> <thread> <gmock/gmock.h>)
target_compile_options(test_headers PRIVATE -O0)
target_link_libraries(test_headers PRIVATE GTest::gmock)

# What each program of GoogleTest cases links, whether it runs in a guest or not.
add_library(test_main STATIC ktap.cpp main.cpp process.cpp raw_table.cpp)
# The linker then leaves it out of a program that has its own.
set_source_files_properties(main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
sframe_compile_as_test(test_main)
target_compile_options(test_main PUBLIC ${SFRAME_OWN_TABLE})
target_include_directories(test_main PUBLIC .. "${SFRAME_ROOT}/include")
target_link_libraries(test_main PUBLIC sframe_base GTest::gmock)
