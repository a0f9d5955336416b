# SPDX-License-Identifier: GPL-2.0-or-later
# scripts/check-packages runs the other files here.
set(here "${CMAKE_CURRENT_SOURCE_DIR}")
sframe_test(packaging.completion quick NEEDS tools COMMAND "${here}/completion.sh" "${CMAKE_BINARY_DIR}")
sframe_test(packaging.install quick NEEDS tools selftests
  COMMAND "${here}/install.sh" "${CMAKE_BINARY_DIR}")
sframe_test(packaging.modules-install quick KERNEL 6.12 COMMAND "${here}/modules-install.sh")

# distribution_test(RELEASE C_COMPILER CXX_COMPILER)
function(distribution_test release compiler cxx_compiler)
  sframe_test(packaging.${release}-${compiler} builds COST 200
    COMMAND "${here}/distributions.sh" ${release} ${compiler} ${cxx_compiler})
endfunction()

distribution_test(bookworm clang clang++)
distribution_test(trixie clang clang++)
distribution_test(sid clang clang++)
distribution_test(trixie gcc g++)
distribution_test(sid gcc g++)

sframe_test(packaging.bullseye-dkms builds COMMAND "${here}/dkms.sh" bullseye 5.10)
sframe_test(packaging.bookworm-dkms builds COMMAND "${here}/dkms.sh" bookworm 6.1 6.12 6.12-rt)
sframe_test(packaging.trixie-dkms builds COMMAND "${here}/dkms.sh" trixie 7.3)
sframe_test(packaging.file-by-file builds COST 150 COMMAND "${here}/file-by-file.sh")
