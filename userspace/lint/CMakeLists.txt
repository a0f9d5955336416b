# SPDX-License-Identifier: GPL-2.0-or-later
add_executable(sframe-lint arguments.cpp main.cpp)
target_link_libraries(sframe-lint PRIVATE sframe_lint CLI11::CLI11)

install(TARGETS sframe-lint)
install(FILES "${SFRAME_ROOT}/Documentation/man/sframe-lint.1"
  DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
