# SPDX-License-Identifier: GPL-2.0-or-later

# Apart from main(), so that tests can link it.
add_library(sframe_status STATIC
  blame.cpp status.cpp status_json.cpp status_prometheus.cpp status_text.cpp)
target_include_directories(sframe_status PUBLIC ..)
target_link_libraries(sframe_status
  PUBLIC sframe_supply
  PRIVATE nlohmann_json::nlohmann_json)

add_executable(sframectl
  main.cpp commands.cpp doctor_command.cpp gen_command.cpp output_folder.cpp profile_command.cpp
  profile_outputs.cpp profile_summary.cpp status_command.cpp)
target_link_libraries(sframectl
  PRIVATE sframe_doctor sframe_gen sframe_profile sframe_status sframe_supply CLI11::CLI11)

# Parsing a command line needs no speed, and CLI11 is slow to optimise.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)

install(TARGETS sframectl)
install(FILES "${SFRAME_ROOT}/Documentation/man/sframectl.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
