# SPDX-License-Identifier: GPL-2.0-or-later
add_library(sframe_fix STATIC contents.cpp fix.cpp headers.cpp replace.cpp rewrite.cpp)
target_link_libraries(sframe_fix PUBLIC sframe_gen)
