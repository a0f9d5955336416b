# SPDX-License-Identifier: GPL-2.0-or-later
find_program(SFRAME_CLANGXX clang++ REQUIRED)

# specimen(NAME COMPILER option...) builds specimen.cpp the same way in every build type.
function(specimen name compiler)
  add_custom_command(OUTPUT specimens/${name}
    COMMAND "${CMAKE_COMMAND}" -E make_directory specimens
    COMMAND "${compiler}" -O2 -g -Wall ${ARGN} "${CMAKE_CURRENT_SOURCE_DIR}/specimen.cpp"
      -o specimens/${name}
    DEPENDS specimen.cpp VERBATIM)
  target_sources(profile_unit_test PRIVATE specimens/${name})
endfunction()

sframe_native_test(profile_unit_test
  SOURCES browser_test.cpp names_test.cpp pprof_test.cpp report_test.cpp
  LIBRARIES sframe_profile nlohmann_json::nlohmann_json)
target_compile_definitions(profile_unit_test PRIVATE SPECIMENS="${CMAKE_CURRENT_BINARY_DIR}/specimens")

specimen(pie "${SFRAME_GXX}" -fpie -pie -Wl,--build-id=0xabcdef01)
specimen(no_pie "${SFRAME_GXX}" -fno-pie -no-pie -Wl,--build-id=none)
specimen(lld "${SFRAME_GXX}" -fuse-ld=lld)
specimen(clang "${SFRAME_CLANGXX}")
