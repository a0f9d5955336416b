# SPDX-License-Identifier: GPL-2.0-or-later
# Dependencies run one way: output and run -> checks -> model -> rules.
pkg_check_modules(tomlplusplus REQUIRED IMPORTED_TARGET tomlplusplus)

add_library(sframe_lint STATIC
  rules/rules.cpp rules/content.cpp rules/packaging.cpp rules/structure.cpp
  model/binary.cpp model/describe.cpp model/object.cpp model/plt.cpp model/report.cpp
  model/source_lines.cpp model/tables.cpp
  checks/check.cpp checks/coverage.cpp checks/findings.cpp checks/frames.cpp checks/kernel.cpp
  checks/packaging.cpp checks/structure.cpp checks/truth.cpp
  run/config.cpp run/policy.cpp run/run.cpp
  output/inspect.cpp output/json.cpp output/junit.cpp output/manual.cpp output/sarif.cpp
  output/text.cpp)
target_link_libraries(sframe_lint
  PUBLIC sframe_cfi sframe_elf
  PRIVATE PkgConfig::tomlplusplus nlohmann_json::nlohmann_json Threads::Threads)
