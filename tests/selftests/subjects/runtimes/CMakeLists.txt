# SPDX-License-Identifier: GPL-2.0-or-later
# Programs in other languages, built as the manual's recipes say. They are large, so they
# are apart from the subjects that every guest gets. One whose tools are missing is not built.
set(runtimes "${SELFTESTS}/runtimes")
file(MAKE_DIRECTORY "${runtimes}")

add_custom_target(selftest_runtimes ALL)

# runtime_subject(NAME COMMAND word... [COMMAND word...]... [DEPENDS file...])
function(runtime_subject name)
  add_custom_command(OUTPUT "${runtimes}/${name}" ${ARGN}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" VERBATIM)
  string(MAKE_C_IDENTIFIER "subject_${name}" target)
  add_custom_target(${target} DEPENDS "${runtimes}/${name}")
  add_dependencies(selftest_runtimes ${target})
endfunction()

function(go_subject name go cgo)
  file(GLOB sources go/*)
  runtime_subject(${name}
    COMMAND "${CMAKE_COMMAND}" -E chdir go ${SFRAME_GO_ENVIRONMENT} CGO_ENABLED=${cgo}
      "${go}" build -o "${runtimes}/${name}" ${ARGN}
    DEPENDS ${sources} grow.go recurse.go ../steps/pace.c)
endfunction()

foreach(release debian current)
  if(SFRAME_GO_${release})
    go_subject(go-${release} "${SFRAME_GO_${release}}" 0)
    go_subject(go-${release}-grow "${SFRAME_GO_${release}}" 0 ../grow.go)
    go_subject(go-${release}-cgo "${SFRAME_GO_${release}}" 1)
    go_subject(go-${release}-stripped "${SFRAME_GO_${release}}" 1 -buildmode=pie -ldflags=-s)
  endif()
endforeach()

# Only the tests of Java need these, and they are large.
add_custom_target(selftest_jdks)
file(MAKE_DIRECTORY "${SELFTESTS}/jdks")
find_program(JAVAC javac)
if(JAVAC)
  runtime_subject(classes/Work.class DEPENDS Spin.java Work.java
    COMMAND "${JAVAC}" -d "${runtimes}/classes" Spin.java Work.java)
  foreach(version 17 21 25)
    add_custom_command(OUTPUT "${SELFTESTS}/jdks/${version}/bin/java" VERBATIM
      COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/make-jdk" ${CMAKE_SYSTEM_PROCESSOR} ${version}
        "${SELFTESTS}/jdks/${version}")
    target_sources(selftest_jdks PRIVATE "${SELFTESTS}/jdks/${version}/bin/java")
  endforeach()
endif()

if(CMAKE_CROSSCOMPILING)
  return()
endif()
if(SFRAME_GO_debian)
  go_subject(recurse-go "${SFRAME_GO_debian}" 0 ../recurse.go)
  runtime_subject(pprof COMMAND ${SFRAME_GO_ENVIRONMENT}
    sh -c "cp \"$($0 tool -n pprof)\" \"$1\"" "${SFRAME_GO_debian}" "${runtimes}/pprof")
endif()

foreach(script mix.php mix.rb recurse.js spin.js spin.lua spin.py)
  configure_file(${script} "${runtimes}/${script}" COPYONLY)
endforeach()

find_program(RUSTC rustc HINTS /usr/bin)
if(RUSTC)
  runtime_subject(spin-rust DEPENDS spin.rs
    COMMAND "${RUSTC}" -O -C link-arg=-Wl,--strip-debug -o "${runtimes}/spin-rust" spin.rs)
  runtime_subject(spin-rust-v0 DEPENDS spin.rs
    COMMAND "${RUSTC}" -O -C link-arg=-Wl,--strip-debug -C symbol-mangling-version=v0
      -o "${runtimes}/spin-rust-v0" spin.rs)
endif()

# The interpreter needs only this much of its library to start.
sframe_fetch(SFRAME_PYTHON get-program python)
if(SFRAME_PYTHON)
  get_filename_component(prefix "${SFRAME_PYTHON}/../.." ABSOLUTE)
  set(library "${runtimes}/python/lib/python3.12")
  runtime_subject(python/bin/python3.12
    COMMAND mkdir -p "${runtimes}/python/bin" "${library}/lib-dynload"
    COMMAND cp -r "${prefix}/lib/python3.12/encodings" "${prefix}/lib/python3.12/os.py" "${library}"
    COMMAND strip --strip-debug -o "${runtimes}/python/bin/python3.12" "${SFRAME_PYTHON}")
endif()

sframe_fetch(SFRAME_PYTHON_NEW get-program python-3.14)
foreach(python "${SFRAME_PYTHON}" "${SFRAME_PYTHON_NEW}")
  if(python)
    get_filename_component(name "${python}" NAME)
    file(CREATE_LINK "${python}" "${CMAKE_BINARY_DIR}/${name}" SYMBOLIC)
  endif()
endforeach()

find_program(CJPEG cjpeg)
if(CJPEG)
  runtime_subject(noise.jpg DEPENDS subject_steps_write_scene
    COMMAND sh -c "(echo P6 1024 512 255 && $0 1024 1024 1) | $1 >$2"
      $<TARGET_FILE:subject_steps_write_scene> "${CJPEG}" "${runtimes}/noise.jpg")
endif()
