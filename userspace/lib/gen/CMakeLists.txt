# SPDX-License-Identifier: GPL-2.0-or-later
add_library(sframe_encoder STATIC encoder.cpp)
target_link_libraries(sframe_encoder PUBLIC sframe_core)

add_library(sframe_gen STATIC from_cfi.cpp generate.cpp infer.cpp own_table.cpp table_file.cpp)
target_link_libraries(sframe_gen PUBLIC sframe_encoder sframe_elf PRIVATE sframe_cfi)
