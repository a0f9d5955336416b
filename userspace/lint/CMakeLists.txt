# SPDX-License-Identifier: GPL-2.0-or-later
sframe_tool(sframe-lint arguments.cpp main.cpp path_lists.cpp)
target_link_libraries(sframe-lint PRIVATE sframe_lint CLI11::CLI11)
# CLI11 is slow to compile, so its one user is in no batch.
set_source_files_properties(arguments.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
