# SPDX-License-Identifier: GPL-2.0-or-later
find_library(ZYDIS_LIBRARY Zydis REQUIRED)
sframe_library(sframe_rules
  check.cpp from_cfi.cpp from_sframe.cpp landing.cpp rule.cpp rule_map.cpp save_finder.cpp survey.cpp
  arch/formula.cpp arch/morestack.cpp
  arch/arm64/analyser.cpp arch/arm64/frame.cpp arch/arm64/go.cpp arch/arm64/graph.cpp
  arch/arm64/instruction.cpp arch/arm64/patterns.cpp arch/arm64/roots.cpp arch/arm64/solver.cpp
  arch/arm64/way_back.cpp
  arch/x86_64/analyser.cpp arch/x86_64/depths.cpp arch/x86_64/frame.cpp arch/x86_64/graph.cpp
  arch/x86_64/instruction.cpp arch/x86_64/patterns.cpp arch/x86_64/roots.cpp
  arch/x86_64/shape.cpp arch/x86_64/solver.cpp arch/x86_64/go.cpp arch/x86_64/way_back.cpp)
target_link_libraries(sframe_rules PUBLIC sframe_cfi PRIVATE "${ZYDIS_LIBRARY}")
