# SPDX-License-Identifier: GPL-2.0-or-later
# The module's own files, compiled against shim/ in place of a kernel.
foreach(header compiler hashtable minmax moduleparam overflow printk random rcupdate refcount
    siphash sizes slab spinlock uidgid)
  file(CONFIGURE OUTPUT "include/linux/${header}.h" CONTENT "#include \"shim.h\"\n")
endforeach()
file(CONFIGURE OUTPUT include/compat.h CONTENT "#include \"shim.h\"\n")

set(module_sources files/alloc.c files/ask.c files/budget.c mm/mappings.c)
list(TRANSFORM module_sources PREPEND "${SFRAME_ROOT}/module/")
add_library(shimmed_module STATIC ${module_sources} shim/shim.c)
# They are compiled apart in the kernel, so their private names may repeat.
set_target_properties(shimmed_module PROPERTIES UNITY_BUILD OFF)
# The shim comes first, so that its compat.h and files/file.h stand in for the module's.
target_include_directories(shimmed_module PUBLIC shim "${CMAKE_CURRENT_BINARY_DIR}/include"
  "${SFRAME_ROOT}/module" "${SFRAME_ROOT}/include")

sframe_native_test(module_test SOURCES ask_test.cpp budget_test.cpp mappings_test.cpp
  LIBRARIES shimmed_module)

sframe_test(unit.module.NoFilesDependOnEachOther quick
  COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/no-cycles.sh" "${SFRAME_ROOT}/module")
