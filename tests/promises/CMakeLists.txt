# SPDX-License-Identifier: GPL-2.0-or-later
# What releases have promised is in released/. A release appends to those files and changes no line.
set(here "${CMAKE_CURRENT_SOURCE_DIR}")

function(sframe_promise_test name)
  add_test(NAME promises.${name} COMMAND ${ARGN})
  set_tests_properties(promises.${name} PROPERTIES LABELS promises TIMEOUT 600)
endfunction()

sframe_promise_test(headers "${CMAKE_CXX_COMPILER}" -std=c++20 -fsyntax-only
  -I "${SFRAME_ROOT}/include" "${here}/released/headers.cpp")
sframe_promise_test(lint "${here}/lint.sh" $<TARGET_FILE:sframe-lint>)

if(SFRAME_CTL)
  add_library(promises_fake_device MODULE fake_device.cpp)
  target_include_directories(promises_fake_device PRIVATE "${SFRAME_ROOT}/include")
  sframe_promise_test(ctl "${here}/ctl.sh" $<TARGET_FILE:sframectl> $<TARGET_FILE:sframe-lint>
    $<TARGET_FILE:promises_fake_device>)
endif()

if(SFRAME_CTL AND NOT SFRAME_SANITIZE)
  add_test(NAME guest.6.12.promises COMMAND "${SFRAME_ROOT}/tests/guest/run" 6.12
    --timeout 1200 --cpus 1 --program jq --add "${here}=/tests/promises"
    --add "${SFRAME_ROOT}/tests/fixtures/bin=/tests/fixtures/bin" -- /tests/promises/guest.sh)
  set_tests_properties(guest.6.12.promises PROPERTIES
    LABELS "guest;kernel-6.12;promises" SKIP_RETURN_CODE 4 TIMEOUT 3000
    ENVIRONMENT "SFRAME_BUILD=${CMAKE_BINARY_DIR}")
endif()
