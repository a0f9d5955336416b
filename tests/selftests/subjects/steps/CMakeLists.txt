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
if(CMAKE_CROSSCOMPILING)
  return()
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
