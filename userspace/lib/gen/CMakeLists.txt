# SPDX-License-Identifier: GPL-2.0-or-later
sframe_library(sframe_gen encoder.cpp from_code.cpp functions.cpp generate.cpp program.cpp report.cpp
  table_file.cpp unloaded.cpp)
target_link_libraries(sframe_gen PUBLIC sframe_rules sframe_elf)
