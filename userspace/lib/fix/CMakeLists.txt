# SPDX-License-Identifier: GPL-2.0-or-later
sframe_library(sframe_fix contents.cpp fix.cpp headers.cpp replace.cpp rewrite.cpp)
target_link_libraries(sframe_fix PUBLIC sframe_gen)
