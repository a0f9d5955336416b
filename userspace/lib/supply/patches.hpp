// SPDX-License-Identifier: GPL-2.0-or-later
// Where a process's code differs from its file, and which functions that touches.
#pragma once

#include "arch/arch.hpp"
#include "supply/process_memory.hpp"

namespace sframe::supply {

struct Patches {
    std::vector<Range> changes;  // in order of address
    // An optimised uprobe has moved SP at these, for one instruction.
    std::vector<std::uint64_t> probe_calls;
    bool is_complete = true;  // no page was out of reach
};

// Adds what differs between some bytes of `memory` and the same of the file. Breakpoints and
// uprobes change no frame, and so do not count.
void find_patches(const Arch& arch, Region memory, Bytes file, Patches& patches);

// `offset` is that of the range's start. A copy has no pages of the file's.
Patches compare_with_file(ProcessMemory& memory, Range range, const Fd& file, std::uint64_t offset,
                          bool is_copy);

// The whole of each function that `change` touches. All three are in offsets in the file, and the
// result lies in `segment`.
Range functions_around(Range change, std::span<const std::uint64_t> bounds, Range segment);

}  // namespace sframe::supply
