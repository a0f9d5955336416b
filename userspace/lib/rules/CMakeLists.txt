# SPDX-License-Identifier: GPL-2.0-or-later
add_library(sframe_rules STATIC
  from_cfi.cpp from_sframe.cpp rule.cpp rule_map.cpp arch/x86_64/stubs.cpp)
target_link_libraries(sframe_rules PUBLIC sframe_cfi)
