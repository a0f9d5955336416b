# SPDX-License-Identifier: GPL-2.0-or-later
# What releases have promised is in released/. A release appends to those files and changes no line.
set(here "${CMAKE_CURRENT_SOURCE_DIR}")

sframe_test(promises.headers quick COMMAND "${CMAKE_CXX_COMPILER}" -std=c++20 -fsyntax-only
  -I "${SFRAME_ROOT}/include" "${here}/released/headers.cpp")
sframe_test(promises.lint quick NEEDS sframe-lint COMMAND "${here}/lint.sh" $<TARGET_FILE:sframe-lint>)

if(SFRAME_CTL)
  add_library(promises_fake_device MODULE fake_device.cpp)
  target_include_directories(promises_fake_device PRIVATE "${SFRAME_ROOT}/include")
  sframe_test(promises.ctl quick NEEDS tools promises_fake_device COMMAND "${here}/ctl.sh"
    $<TARGET_FILE:sframectl> $<TARGET_FILE:sframe-lint> $<TARGET_FILE:promises_fake_device>)
endif()

if(SFRAME_CTL AND NOT SFRAME_SANITIZE)
  sframe_guest_test(6.12 promises quick COST 35 RUN --timeout 1200 --cpus 1 --no-aslr --program jq
    --add "${here}=/tests/promises" --add "${SFRAME_ROOT}/tests/fixtures/bin=/tests/fixtures/bin"
    -- /tests/promises/guest.sh)
endif()
