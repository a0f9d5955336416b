# SPDX-License-Identifier: GPL-2.0-or-later
# The workloads of tests/steps. One whose library is missing is not built, and its test is skipped.
# Their libraries are large, so they are apart from the subjects that every guest gets.
set(steps "${SELFTESTS}/runtimes/steps")

# workload(NAME PKG_CONFIG_MODULE...)
function(workload name)
  pkg_check_modules(steps_${name} QUIET IMPORTED_TARGET ${ARGN})
  if(steps_${name}_FOUND)
    sframe_subject(../runtimes/steps/${name} "${name}.cpp;pace.c" LIBRARIES PkgConfig::steps_${name})
  endif()
endfunction()

workload(gmp gmp)
workload(jpeg libjpeg)
workload(nettle hogweed nettle gmp)
workload(openblas openblas)
workload(x264 x264)
workload(openssl libcrypto)
workload(gcrypt libgcrypt)
sframe_subject(../runtimes/steps/glibc "libc.c;pace.c" LIBRARIES m)
sframe_musl_subject(../runtimes/steps/musl "libc.c;pace.c" -s)

# built_workload(NAME COMMAND word... [COMMAND word...]... DEPENDS file...)
# The judge reads the symbols of these, so they are not position-independent.
function(built_workload name)
  file(MAKE_DIRECTORY "${steps}" "${CMAKE_CURRENT_BINARY_DIR}/${name}")
  add_custom_command(OUTPUT "${steps}/${name}" ${ARGN}
    WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/${name}" VERBATIM)
  add_custom_target(subject_steps_${name} DEPENDS "${steps}/${name}")
  add_dependencies(selftest_subjects subject_steps_${name})
endfunction()

# compiled_workload(NAME COMPILER SOURCES [option...])
function(compiled_workload name compiler sources)
  list(TRANSFORM sources PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
  built_workload(${name} DEPENDS ${sources} markers.hpp
    COMMAND "${compiler}" -O2 -fno-exceptions -fomit-frame-pointer -no-pie ${ARGN} -o "${steps}/${name}" ${sources})
endfunction()

compiled_workload(frames "${CMAKE_C_COMPILER}" "frames.cpp;frames-${arch}.S;pace.c")
sframe_subject(../runtimes/steps/throw "throw.cpp;pace.c")
if(CMAKE_CROSSCOMPILING)
  return()
endif()

set(thunks -fjump-tables -fcf-protection=none)
set(no_cfi -fno-asynchronous-unwind-tables)
compiled_workload(retpolines "${SFRAME_GCC}" indirect.cpp ${thunks} -mindirect-branch=thunk)
compiled_workload(retpolines-inline "${SFRAME_GCC}" indirect.cpp ${thunks} -mindirect-branch=thunk-inline)
compiled_workload(retpolines-bare "${SFRAME_GCC}" indirect.cpp ${thunks} -mindirect-branch=thunk ${no_cfi})
find_program(SFRAME_CLANG clang REQUIRED)
compiled_workload(retpolines-clang "${SFRAME_CLANG}" indirect.cpp -mretpoline)

foreach(ATTRIBUTE uwtable nounwind)
  configure_file(tailcc.ll tailcc-${ATTRIBUTE}.ll @ONLY)
  set(source "${CMAKE_CURRENT_BINARY_DIR}/tailcc-${ATTRIBUTE}.ll")
  built_workload(tailcc-${ATTRIBUTE} DEPENDS "${source}"
    COMMAND "${SFRAME_CLANG}" -O1 -Wno-override-module -no-pie "${source}" -o "${steps}/tailcc-${ATTRIBUTE}")
endforeach()

sframe_subject(../runtimes/steps/write_random write_random.cpp LIBRARIES fmt::fmt)
foreach(seed 1 65 128 167 190 204 336 343 608 692 718 740 915)
  built_workload(random-${seed} DEPENDS subject_steps_write_random
    COMMAND sh -c "$0 ${seed} >random.s" $<TARGET_FILE:subject_steps_write_random>
    COMMAND "${SFRAME_GCC}" -no-pie -Wl,-z,now random.s -o "${steps}/random-${seed}")
endforeach()

find_program(FPC fpc)
if(FPC)
  built_workload(pascal DEPENDS pascal.pas
    COMMAND "${FPC}" -v0 -l- -O2 -Xs- -FU. "-o${steps}/pascal" "${CMAKE_CURRENT_SOURCE_DIR}/pascal.pas")
endif()

# The compiler writes beside its sources, and finds its assembler on PATH.
sframe_fetch(SFRAME_OCAML get-program ocaml)
if(SFRAME_OCAML)
  cmake_path(GET SFRAME_OCAML PARENT_PATH ocaml_bin)
  foreach(name calls_c effects)
    set(sources ${name}.ml ocaml_stubs.cpp markers.hpp)
    list(TRANSFORM sources PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
    built_workload(ocaml-${name} DEPENDS ${sources}
      COMMAND cp ${sources} .
      COMMAND "${SFRAME_GCC}" -O2 -fno-exceptions -c ocaml_stubs.cpp
      COMMAND sh -c "PATH=$0:$PATH OCAMLLIB=$0/../lib/ocaml ocamlopt -cc $1 -ccopt -no-pie ${name}.ml ocaml_stubs.o -o $2"
        "${ocaml_bin}" "${SFRAME_GCC}" "${steps}/ocaml-${name}")
  endforeach()
endif()

sframe_subject(../runtimes/steps/write_scene write_scene.cpp)
find_program(AOMENC aomenc)
if(AOMENC)
  workload(dav1d dav1d)
  add_custom_command(OUTPUT "${steps}/dav1d.obu"
    COMMAND subject_steps_write_scene 64 48 4 >scene.yuv
    COMMAND "${AOMENC}" --quiet --obu --width=64 --height=48 --passes=1 --threads=1 --cpu-used=3
      --end-usage=q --cq-level=40 -o "${steps}/dav1d.obu" scene.yuv
    DEPENDS subject_steps_write_scene)
  add_custom_target(subject_steps_dav1d_obu DEPENDS "${steps}/dav1d.obu")
  add_dependencies(selftest_subjects subject_steps_dav1d_obu)
endif()
