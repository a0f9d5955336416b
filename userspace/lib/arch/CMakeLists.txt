# SPDX-License-Identifier: GPL-2.0-or-later
sframe_library(sframe_arch arch.cpp arm64.cpp x86_64.cpp)
target_link_libraries(sframe_arch PUBLIC sframe_core)
