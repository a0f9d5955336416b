# SPDX-License-Identifier: GPL-2.0-or-later
add_library(sframe_gen STATIC encoder.cpp from_code.cpp generate.cpp program.cpp report.cpp
  table_file.cpp)
target_link_libraries(sframe_gen PUBLIC sframe_rules sframe_elf)
