# SPDX-License-Identifier: GPL-2.0-or-later
# Each library uses only those above it.
add_subdirectory(base)
add_subdirectory(core)
add_subdirectory(elf)
add_subdirectory(cfi)
add_subdirectory(gen)
add_subdirectory(lint)
if(SFRAME_CTL)
  add_subdirectory(supply)
  add_subdirectory(symbols)
  add_subdirectory(profile)
endif()
