# SPDX-License-Identifier: GPL-2.0-or-later
# The quick checks. scripts/check-packages runs the other files here.
foreach(name completion install modules-install)
  add_test(NAME packaging.${name}
    COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/${name}.sh" "${CMAKE_BINARY_DIR}")
endforeach()
