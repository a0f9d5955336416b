# SPDX-License-Identifier: GPL-2.0-or-later
set(here "${CMAKE_CURRENT_SOURCE_DIR}")
sframe_test(module.unsupported_kernel quick KERNEL 6.12 COMMAND "${here}/unsupported-kernel.sh")
sframe_test(module.clang races KERNEL clang COMMAND "${SFRAME_ROOT}/scripts/build-module" clang)
sframe_test(module.missing_features builds COST 400 COMMAND "${here}/missing-features.sh")

if(SFRAME_CTL)
  sframe_guest_test(6.12 demo quick NEEDS subject_spin COST 25
    RUN --cpus 1 --no-aslr --program perf --program sqlite3
    --add "${CMAKE_BINARY_DIR}/selftests/subjects/spin=/usr/bin/spin"
    --add "${SFRAME_ROOT}/scripts/lib/demo-guest.sh=/demo" --add "${here}/demo.sh=/check" -- /check)
endif()
