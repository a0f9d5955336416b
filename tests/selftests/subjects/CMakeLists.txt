# SPDX-License-Identifier: GPL-2.0-or-later
# The programs and libraries that selftests unwind, in BUILD/selftests/subjects.
add_custom_target(selftest_subjects ALL)

set(arch x86_64)
if(CMAKE_CROSSCOMPILING)
  set(arch arm64)
  set(signed -mbranch-protection=standard)
  set(with_fp -fno-omit-frame-pointer -DKEEP_FRAME_POINTER)
  # As on x86-64, code gets pages of its own. They are as large as those of any guest.
  add_link_options(-Wl,-z,separate-code,-z,max-page-size=16384)
endif()

# The target of steps/jpeg, or of ../runtimes/steps/jpeg, is subject_steps_jpeg.
function(subject_target result path)
  string(REPLACE ../runtimes/ "" path "${path}")
  string(MAKE_C_IDENTIFIER "subject_${path}" target)
  set(${result} ${target} PARENT_SCOPE)
endfunction()

# sframe_subject(PATH SOURCE [COMPILE option...] [LINK option...] [LIBRARIES target...])
# By default it has neither frame pointers nor .sframe.
function(sframe_subject path source)
  cmake_parse_arguments(PARSE_ARGV 2 subject "" "" "COMPILE;LINK;LIBRARIES")
  subject_target(target ${path})
  get_filename_component(directory "${SELFTESTS}/subjects/${path}" DIRECTORY)
  get_filename_component(name "${path}" NAME)
  if(path MATCHES "\\.so$")
    add_library(${target} MODULE ${source})
  else()
    add_executable(${target} ${source})
  endif()
  set_target_properties(${target} PROPERTIES OUTPUT_NAME "${name}" PREFIX "" SUFFIX ""
    RUNTIME_OUTPUT_DIRECTORY "${directory}" LIBRARY_OUTPUT_DIRECTORY "${directory}")
  target_compile_options(${target} PRIVATE -O2 -fomit-frame-pointer ${subject_COMPILE})
  target_link_options(${target} PRIVATE ${subject_LINK})
  target_link_libraries(${target} PRIVATE ${subject_LIBRARIES})
  add_dependencies(selftest_subjects ${target})
endfunction()

# sframe_musl_subject(PATH SOURCE [option...]): a static C program, if musl is installed.
if(CMAKE_CROSSCOMPILING)
  set(musl "${CMAKE_SYSROOT}/usr/lib/aarch64-linux-musl")
  set(MUSL_GCC "${CMAKE_C_COMPILER}" -nostdinc -isystem
    "${CMAKE_SYSROOT}/usr/include/aarch64-linux-musl" "-B${musl}" "-L${musl}")
else()
  find_program(MUSL_GCC musl-gcc)
endif()
function(sframe_musl_subject path source)
  if(NOT MUSL_GCC)
    return()
  endif()
  subject_target(target ${path})
  set(output "${SELFTESTS}/subjects/${path}")
  get_filename_component(directory "${output}" DIRECTORY)
  file(MAKE_DIRECTORY "${directory}")
  add_custom_command(OUTPUT "${output}"
    COMMAND ${MUSL_GCC} -O2 -static ${ARGN} -o "${output}" ${source}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" DEPENDS ${source})
  add_custom_target(${target} DEPENDS "${output}")
  add_dependencies(selftest_subjects ${target})
endfunction()

# Without a build id, two builds of hop.cpp begin with the same bytes.
set(same_head -Wl,--build-id=none)

function(subjects_in_format format)
  set(compile ${ARGN} -Wa,--gsframe -DFORMAT_${format})
  set(link ${ARGN} -fno-use-linker-plugin)
  sframe_subject(${format}/shapes shapes.cpp
    COMPILE ${compile} LINK ${link} LIBRARIES selftest_oracle)
  sframe_subject(${format}/shapes-no-pie shapes.cpp
    COMPILE ${compile} -fno-pie LINK ${link} -no-pie LIBRARIES selftest_oracle)
  sframe_subject(${format}/hop.so hop.cpp
    COMPILE ${compile} -DFRAME_BYTES=24 LINK ${link} ${same_head})
  sframe_subject(${format}/first_call first_call.cpp
    COMPILE ${compile} -fno-stack-protector LINK ${link} -static -nostdlib)
endfunction()

# Debian 12's assembler writes version 1.
subjects_in_format(v1)
set(formats v2 v2_pcrel v3)
set(releases 2.44 2.45.1 2.46.1)
if(CMAKE_CROSSCOMPILING)
  subjects_in_format(v1_fp ${with_fp})
  subjects_in_format(v1_signed ${signed})
  # No assembler at hand writes version 3 for arm64, so the host's linter does.
  subjects_in_format(v3_fixed ${signed})
  foreach(name shapes shapes_no_pie hop_so first_call)
    add_custom_command(TARGET subject_v3_fixed_${name} POST_BUILD
      COMMAND "${SFRAME_HOST_BUILD}/bin/sframe-lint" --no-config --fix --sframe-version 3
        $<TARGET_FILE:subject_v3_fixed_${name}>)
  endforeach()
  set(formats v2_pcrel)
  set(releases 2.45.1)
endif()
foreach(format release IN ZIP_LISTS formats releases)
  sframe_fetch(SFRAME_BINUTILS_${format} get-binutils ${release} ${arch})
  if(SFRAME_BINUTILS_${format})
    subjects_in_format(${format} "-B${SFRAME_BINUTILS_${format}}/")
  endif()
endforeach()

sframe_subject(spin spin.cpp COMPILE -Wa,--gsframe)
sframe_subject(spin-plain spin.cpp)

set(hop hop.cpp COMPILE -Wa,--gsframe -DFRAME_BYTES=72)
sframe_subject(hop-large.so ${hop} LINK ${same_head})
# One fits the hole that the other leaves. With arm64's usual alignment the loader needs more room.
set(tight ${same_head} -Wl,-z,max-page-size=4096)
sframe_subject(hop-tight.so hop.cpp COMPILE -Wa,--gsframe -DFRAME_BYTES=24 LINK ${tight})
sframe_subject(hop-tight-large.so ${hop} LINK ${tight})
sframe_subject(hop-nops.so ${hop} -DWITH_NOPS)
sframe_subject(hop-paged.so ${hop} -falign-functions=4096)
sframe_subject(../runtimes/hop-huge.so ${hop} LINK -Wl,-z,max-page-size=0x200000)
sframe_subject(hop-packed.so ${hop} LINK -Wl,-z,noseparate-code)
sframe_subject(hop-far.so ${hop} [[-DMIDDLE_SECTION=".far"]] LINK -Wl,--section-start=.far=0x200000)

sframe_subject(../large/sframe.so "hop.cpp;many_rows.cpp" COMPILE -Wa,--gsframe -DFRAME_BYTES=72)
sframe_subject(../large/plain.so "hop.cpp;many_rows.cpp" COMPILE -DFRAME_BYTES=72)

sframe_subject(wild-sp.so wild.cpp COMPILE -Wa,--gsframe)
sframe_subject(wild-fp.so wild.cpp COMPILE -Wa,--gsframe -O0 -fno-omit-frame-pointer)
sframe_subject(wild-none.so wild.cpp)

set(freestanding frame_pointers.cpp COMPILE -fno-omit-frame-pointer -fno-pie -fno-stack-protector)
sframe_subject(frame_pointers ${freestanding} LINK -static -nostdlib)
if(CMAKE_CROSSCOMPILING)
  add_custom_command(OUTPUT "${SELFTESTS}/subjects/frame_pointers32"
    COMMAND "${SFRAME_CLANG}" -target armv7-linux-gnueabi -marm -O2 -fno-omit-frame-pointer
      -fno-exceptions -fuse-ld=lld -static -nostdlib -o "${SELFTESTS}/subjects/frame_pointers32"
      "${CMAKE_CURRENT_SOURCE_DIR}/frame_pointers.cpp"
    DEPENDS frame_pointers.cpp)
  add_custom_target(subject_frame_pointers32 DEPENDS "${SELFTESTS}/subjects/frame_pointers32")
  add_dependencies(selftest_subjects subject_frame_pointers32)
else()
  sframe_subject(frame_pointers32 ${freestanding} -m32 LINK -static -nostdlib -m32)
endif()

# For tables that sframectl supplies.
sframe_subject(stock stock.cpp LIBRARIES selftest_oracle)
# A cross compiler finds lld only in a directory that it is given.
find_program(LLD ld.lld REQUIRED)
file(CREATE_LINK "${LLD}" "${CMAKE_CURRENT_BINARY_DIR}/ld.lld" SYMBOLIC)
set(lld -fuse-ld=lld "-B${CMAKE_CURRENT_BINARY_DIR}")
set(stepper stepper.cpp odd_frames_${arch}.cpp)
sframe_subject(stock-lld stock.cpp LINK ${lld} LIBRARIES selftest_oracle)
sframe_subject(stepper "${stepper}" LINK -Wl,-z,lazy LIBRARIES selftest_oracle)
sframe_subject(stepper-lld "${stepper}" LINK -Wl,-z,lazy ${lld} LIBRARIES selftest_oracle)
if(CMAKE_CROSSCOMPILING)
  sframe_subject(stock-fp stock.cpp COMPILE ${with_fp} LIBRARIES selftest_oracle)
  sframe_subject(stock-signed stock.cpp COMPILE ${signed} LIBRARIES selftest_oracle)
  sframe_subject(stepper-signed "${stepper}" COMPILE ${signed} LIBRARIES selftest_oracle)
  sframe_subject(spin-fp spin.cpp COMPILE -Wa,--gsframe ${with_fp})
  sframe_subject(spin-signed spin.cpp COMPILE -Wa,--gsframe -mbranch-protection=pac-ret+leaf)
endif()
sframe_subject(throws throws.cpp)
sframe_subject(throws-static throws.cpp LINK -static)
sframe_subject(hop-small.so hop.cpp COMPILE -DFRAME_BYTES=24 LINK -Wl,-soname,hop-small.so)
sframe_subject(hop-big.so hop.cpp COMPILE -DFRAME_BYTES=88)
sframe_subject(hop-complete.so hop.cpp COMPILE -DFRAME_BYTES=24 -Wa,--gsframe LINK -nostdlib)
add_library(spin_with_sframe OBJECT spin.cpp)
target_compile_options(spin_with_sframe PRIVATE -fPIC -Wa,--gsframe)
sframe_subject(hop-incomplete.so hop.cpp COMPILE -DFRAME_BYTES=24 LIBRARIES spin_with_sframe)
sframe_subject(needs-hop throws.cpp
  LINK -Wl,--no-as-needed $<TARGET_FILE:subject_hop_small_so>)
set_target_properties(subject_needs_hop PROPERTIES BUILD_RPATH "$ORIGIN")
add_dependencies(subject_needs_hop subject_hop_small_so)

sframe_subject(profile/split split.cpp COMPILE -g -fpie LINK -pie)
add_custom_command(TARGET subject_profile_split POST_BUILD
  COMMAND "${CMAKE_STRIP}" -o $<TARGET_FILE:subject_profile_split>-stripped
    $<TARGET_FILE:subject_profile_split>)
sframe_subject(profile/naps naps.cpp)
sframe_subject(profile/moving moving.cpp)
sframe_subject(profile/one.so plugin.cpp COMPILE -DNAME=plugin_one)
sframe_subject(profile/two.so plugin.cpp COMPILE -DNAME=plugin_two)
configure_file(split.cpp "${SELFTESTS}/subjects/profile/split.cpp" COPYONLY)

# Stacks that .eh_frame alone does not give.
sframe_subject(gaps/cases gaps.cpp)
sframe_subject(gaps/like-python gaps.cpp LINK -Wl,--export-dynamic)
sframe_subject(gaps/cases-sframe gaps.cpp COMPILE -Wa,--gsframe)
sframe_subject(gaps/debug-frame gaps.cpp COMPILE -g -fno-exceptions -fno-asynchronous-unwind-tables)
sframe_musl_subject(gaps/musl-sort musl_sort.c)
pkg_check_modules(gmp QUIET IMPORTED_TARGET gmp)
if(gmp_FOUND)
  sframe_subject(gaps/gmp-shift gmp_shift.cpp LIBRARIES PkgConfig::gmp)
endif()

find_library(BOOST_CONTEXT boost_context)
if(BOOST_CONTEXT)
  set(boost COMPILE -DWITH_BOOST LIBRARIES "${BOOST_CONTEXT}")
endif()
sframe_subject(gaps/coroutine coroutine.cpp ${boost})

add_subdirectory(steps)
add_subdirectory(runtimes)
