# SPDX-License-Identifier: GPL-2.0-or-later
# How the tools are compiled. File by file, most of the time would go to the same headers and
# templates. So the standard headers are compiled once, and a target's files go in batches.

option(CMAKE_UNITY_BUILD "Compile each target's files in batches" ON)
# A larger batch saves little more, and makes the rebuild after an edit slow.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 8 CACHE STRING "The files in a batch; 0 for all of a target's")
# Otherwise make would not begin a library before those that it uses are finished.
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)

# sframe_precompiled_headers(NAME HEADER...), for targets that have the same compiler options.
function(sframe_precompiled_headers name)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT EXCLUDE_FROM_ALL "${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp")
  target_precompile_headers(${name} PRIVATE <algorithm> <chrono> <filesystem> <fstream> <functional>
    <map> <memory> <optional> <set> <span> <string> <vector> <fmt/core.h> ${ARGN})
  target_link_libraries(${name} PRIVATE fmt::fmt)
endfunction()

sframe_precompiled_headers(sframe_headers)

function(sframe_compile_as_tool target)
  target_precompile_headers(${target} REUSE_FROM sframe_headers)
  if(SFRAME_KEEP_ASSEMBLY)
    target_compile_options(${target} PRIVATE -save-temps=obj)
  endif()
endfunction()

# sframe_library(NAME SOURCE...)
function(sframe_library name)
  add_library(${name} STATIC ${ARGN})
  sframe_compile_as_tool(${name})
endfunction()

# Plain "make" builds this, even in a tree that is configured for the tests.
add_custom_target(tools)

# sframe_tool(NAME SOURCE...)
function(sframe_tool name)
  add_executable(${name} ${ARGN})
  sframe_compile_as_tool(${name})
  add_dependencies(tools ${name})
  install(TARGETS ${name})
  install(FILES "${SFRAME_ROOT}/Documentation/man/${name}.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
endfunction()
