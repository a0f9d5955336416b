# SPDX-License-Identifier: GPL-2.0-or-later
# The script goes into every flame graph, and so into the program.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS flame_graph.js)
file(READ flame_graph.js script)
file(CONFIGURE OUTPUT flame_graph_script.inc CONTENT "R\"script(@script@)script\"\n" @ONLY)

sframe_library(sframe_profile
  call_tree.cpp flame_graph.cpp flat_report.cpp jvm.cpp mapped_file.cpp name_book.cpp namer.cpp
  placer.cpp pprof.cpp report.cpp text_report.cpp timeline.cpp tracker.cpp
  record/already_blocked.cpp record/bpf_features.cpp
  record/cgroup.cpp record/command.cpp record/event.cpp record/interrupts.cpp record/record.cpp
  record/sampler.cpp record/side_band.cpp record/stack_maps.cpp record/tables.cpp record/user.cpp)
sframe_bpf_skeleton(sframe_profile stacks
  SOURCES record/stacks.bpf.c HEADERS record/stacks.h OPTIONS -mcpu=v2)
target_compile_definitions(sframe_profile PRIVATE ZLIB_CONST)
target_link_libraries(sframe_profile PUBLIC sframe_symbols PRIVATE sframe_supply)
