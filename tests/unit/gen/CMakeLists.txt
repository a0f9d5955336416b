# SPDX-License-Identifier: GPL-2.0-or-later
set(sources "${CMAKE_CURRENT_SOURCE_DIR}/inputs")
set(inputs "${CMAKE_CURRENT_BINARY_DIR}/inputs")
file(MAKE_DIRECTORY "${inputs}")

# The compiler is called directly, so that the build's own flags stay out of the inputs.
function(gen_input name)
  add_custom_command(OUTPUT "${inputs}/${name}"
    COMMAND "${SFRAME_GCC}" -O2 ${ARGN} -o "${inputs}/${name}"
    DEPENDS inputs/calls.c inputs/sframe_only.s inputs/odd_cfi.s inputs/stuck.s
    WORKING_DIRECTORY "${sources}")
  set(input_files ${input_files} "${inputs}/${name}" PARENT_SCOPE)
endfunction()

gen_input(plain calls.c)
gen_input(lld calls.c -fuse-ld=lld)
gen_input(lld-ibt calls.c -fuse-ld=lld -fcf-protection -shared -fPIC -nostdlib)
gen_input(own-partial calls.c -Wa,--gsframe)
gen_input(own-complete.so calls.c -DSELF_CONTAINED -Wa,--gsframe -shared -nostdlib)
gen_input(own-only.so calls.c sframe_only.s -shared -fPIC)
gen_input(odd.so odd_cfi.s -shared -nostdlib)
set(bare calls.c -fno-plt -shared -fPIC -nostdlib -Wl,--no-ld-generated-unwind-info)
gen_input(cfi.so ${bare})
gen_input(debug-frame.so ${bare} -fno-asynchronous-unwind-tables -g -gz)
gen_input(no-cfi.so ${bare} -fno-asynchronous-unwind-tables)
gen_input(no-code.so -x c /dev/null -shared -nostdlib)
gen_input(stuck.so stuck.s -shared -nostdlib)

function(go_input name go)
  add_custom_command(OUTPUT "${inputs}/${name}"
    COMMAND ${SFRAME_GO_ENVIRONMENT} CGO_ENABLED=1 "${go}" build -o "${inputs}/${name}" ${ARGN} hello.go
    DEPENDS inputs/hello.go WORKING_DIRECTORY "${sources}" VERBATIM)
  set(input_files ${input_files} "${inputs}/${name}" PARENT_SCOPE)
endfunction()

foreach(release debian current)
  if(SFRAME_GO_${release})
    go_input(go-${release} "${SFRAME_GO_${release}}")
    go_input(go-${release}-lld "${SFRAME_GO_${release}}" -buildmode=pie
      "-ldflags=-s -linkmode=external -extldflags=-fuse-ld=lld")
  endif()
endforeach()
add_custom_target(gen_inputs DEPENDS ${input_files})

sframe_native_test(gen_test SOURCES encoder_test.cpp generate_test.cpp go_test.cpp
  LIBRARIES sframe_gen libdw_oracle)
add_dependencies(gen_test gen_inputs)
target_compile_definitions(gen_test PRIVATE INPUTS="${inputs}/")

if(SFRAME_CTL)
  foreach(name command readelf)
    sframe_test(unit.gen.${name} quick NEEDS sframectl check-gen gen_inputs
      COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/${name}.sh" "${CMAKE_BINARY_DIR}" "${inputs}")
  endforeach()
endif()
