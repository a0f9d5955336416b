// SPDX-License-Identifier: GPL-2.0-or-later
// What programs that nobody profiles pay. In a guest with --icount, a nanosecond of CPU time is an
// instruction, whatever else the host does.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

namespace selftest {

// For one of the repeats, in the calling thread.
std::int64_t cost_of(const std::function<void()>& action, int repeats = 1);

// Maps a library's first page so many times, each as a VMA of its own. Returns the middle one.
char* map_many_libraries(int count);

// Each works in a child, and so leaves this process as it is.

// One page of a memfd goes from writable to executable and back, as in .NET.
std::int64_t memfd_mprotect_cost();
// The same for one of 2,000 libraries.
std::int64_t library_mprotect_cost();
// For a new copy of large_library().
std::int64_t first_dlopen_cost();

}  // namespace selftest
