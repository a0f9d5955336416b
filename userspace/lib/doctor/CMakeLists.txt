# SPDX-License-Identifier: GPL-2.0-or-later
find_package(ZLIB REQUIRED)
sframe_library(sframe_doctor kernel.cpp own_stacks.cpp)
target_link_libraries(sframe_doctor PUBLIC sframe_base PRIVATE sframe_profile ZLIB::ZLIB)
# With frame pointers, the kernel's own walker would pass the check.
target_compile_options(sframe_doctor PRIVATE -fomit-frame-pointer)
