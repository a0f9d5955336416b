# SPDX-License-Identifier: GPL-2.0-or-later
sframe_library(sframe_fix append.cpp contents.cpp fix.cpp headers.cpp loadable.cpp replace.cpp)
target_link_libraries(sframe_fix PUBLIC sframe_gen)
