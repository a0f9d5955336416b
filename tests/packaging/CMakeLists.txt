# SPDX-License-Identifier: GPL-2.0-or-later
# The quick checks. scripts/check-packages runs the other files here.
foreach(name completion install modules-install)
  add_test(NAME packaging.${name}
    COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/${name}.sh" "${CMAKE_BINARY_DIR}")
endforeach()

# add_wide_packaging_test(NAME SCRIPT ARGUMENT...)
function(add_wide_packaging_test name script)
  add_test(NAME packaging.${name} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/${script}" ${ARGN})
  set_tests_properties(packaging.${name} PROPERTIES LABELS wide TIMEOUT 3000)
endfunction()

foreach(release bookworm trixie sid)
  add_wide_packaging_test(${release}-clang distributions.sh ${release} clang clang++)
endforeach()
foreach(release trixie sid)
  add_wide_packaging_test(${release}-gcc distributions.sh ${release} gcc g++)
endforeach()
add_wide_packaging_test(bullseye-dkms dkms.sh bullseye 5.10)
add_wide_packaging_test(bookworm-dkms dkms.sh bookworm 6.1 6.12 6.12-rt)
add_wide_packaging_test(trixie-dkms dkms.sh trixie 7.3)
