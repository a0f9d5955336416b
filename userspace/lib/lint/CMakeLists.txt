# SPDX-License-Identifier: GPL-2.0-or-later
# Dependencies run one way: output and run -> checks and package -> model.
pkg_check_modules(libarchive REQUIRED IMPORTED_TARGET libarchive liblzma>=5.4)
pkg_check_modules(tomlplusplus REQUIRED IMPORTED_TARGET tomlplusplus)

sframe_library(sframe_lint
  model/binary.cpp model/object.cpp model/package_name.cpp model/project.cpp model/purpose.cpp
  model/report.cpp model/source_lines.cpp model/tables.cpp model/toolchain.cpp
  checks/advice.cpp checks/archive.cpp checks/catalog.cpp checks/check.cpp checks/coverage.cpp checks/findings.cpp
  checks/frames.cpp checks/instructions.cpp checks/packaging.cpp checks/refusals.cpp checks/structure.cpp
  checks/suspects.cpp checks/truth.cpp
  package/package.cpp package/reader.cpp package/spool.cpp package/tree.cpp package/xz.cpp
  output/github.cpp output/inspect.cpp output/junit.cpp output/manual.cpp output/text.cpp
  run/baseline.cpp run/config.cpp run/inputs.cpp run/links.cpp run/packages.cpp run/policy.cpp
  run/repair.cpp run/run.cpp run/waivers.cpp
  # The JSON library is slow to compile, so its users are in one batch.
  output/json.cpp output/sarif.cpp package/image.cpp run/baseline_file.cpp)
target_link_libraries(sframe_lint
  PUBLIC sframe_fix
  PRIVATE PkgConfig::libarchive PkgConfig::tomlplusplus nlohmann_json::nlohmann_json Threads::Threads)
