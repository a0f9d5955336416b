# SPDX-License-Identifier: GPL-2.0-or-later

# Apart from main(), so that tests can link it.
sframe_library(sframe_status
  account.cpp status.cpp status_json.cpp status_prometheus.cpp status_text.cpp)
target_include_directories(sframe_status PUBLIC ..)
target_link_libraries(sframe_status
  PUBLIC sframe_supply
  PRIVATE nlohmann_json::nlohmann_json)

sframe_tool(sframectl
  main.cpp commands.cpp doctor_command.cpp gen_command.cpp output_folder.cpp profile_command.cpp
  profile_outputs.cpp profile_summary.cpp status_command.cpp)
target_link_libraries(sframectl
  PRIVATE sframe_doctor sframe_gen sframe_profile sframe_status sframe_supply CLI11::CLI11)

# Parsing a command line needs no speed, and CLI11 is slow to optimise.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
