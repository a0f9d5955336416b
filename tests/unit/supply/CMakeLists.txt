# SPDX-License-Identifier: GPL-2.0-or-later
sframe_native_test(supply_test
  SOURCES backlog_test.cpp moved_text_test.cpp needs_test.cpp supply_test.cpp
  LIBRARIES sframe_supply sframe_gen)
add_dependencies(supply_test debug_frame_test)
target_compile_definitions(supply_test PRIVATE
  COMPRESSED_INPUT="${CMAKE_CURRENT_BINARY_DIR}/../cfi/inputs/zlib")
