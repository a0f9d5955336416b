// SPDX-License-Identifier: GPL-2.0-or-later
// Runs the core on a file, reading no more of it than the module would. These throw FileError.
#pragma once

#include <future>

#include "base/file.hpp"
#include "core/core.hpp"

namespace sframe {

bool read_layout(const File& file, std::uint32_t abi, sframe_layout& layout,
                 sframe_refusal& refusal);

// What sframe_find_unloaded() says. The table's size is zero if there is none that can be read.
struct UnloadedPlace {
    sframe_segment table{};
    sframe_refusal refusal{};
};

UnloadedPlace find_unloaded(const File& file);

// It needs nothing of libelf, so it answers for any file. Throws std::bad_alloc too.
Verdict load_table(const File& file, std::uint32_t abi);
// The same, for a caller that goes on reading the file meanwhile. That must outlive the result.
std::future<Verdict> begin_load_table(const File& file, std::uint32_t abi, std::launch how);

}  // namespace sframe
