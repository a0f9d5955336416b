# SPDX-License-Identifier: GPL-2.0-or-later
# The module's own files, compiled against shim/ in place of a kernel.
foreach(header atomic file hashtable list llist minmax mm mm_types moduleparam mutex overflow random
    rbtree rbtree_latch rcupdate refcount sched sched/signal siphash sizes slab uidgid uprobes workqueue)
  file(CONFIGURE OUTPUT "include/linux/${header}.h" CONTENT "#include \"shim.h\"\n")
endforeach()
file(CONFIGURE OUTPUT include/compat.h CONTENT "#include \"shim.h\"\n")
foreach(header loader recognise wait)
  file(CONFIGURE OUTPUT "include/files/${header}.h" CONTENT "#include \"files/known.h\"\n")
endforeach()

set(module_sources files/budget.c files/usage.c mm/mappings.c mm/space.c mm/sync.c)
list(TRANSFORM module_sources PREPEND "${SFRAME_ROOT}/module/")
add_library(shimmed_module STATIC ${module_sources} shim/shim.c shim/shim_lists.c)
# They are compiled apart in the kernel, so their private names may repeat.
set_target_properties(shimmed_module PROPERTIES UNITY_BUILD OFF)
# The shim comes first, so that its headers stand in for the module's.
target_include_directories(shimmed_module PUBLIC shim "${CMAKE_CURRENT_BINARY_DIR}/include"
  "${SFRAME_ROOT}/module" "${SFRAME_ROOT}/include")

sframe_native_test(module_test SOURCES budget_test.cpp sync_test.cpp LIBRARIES shimmed_module)

sframe_test(unit.module.DependenciesRunOneWay quick
  COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/no-cycles.sh" "${SFRAME_ROOT}/module")
