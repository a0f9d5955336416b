// SPDX-License-Identifier: GPL-2.0-or-later
// A plan for a file's new contents.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace sframe::fix {

// Bytes that go at an offset of the new file.
struct Patch {
    std::uint64_t offset;
    std::vector<std::uint8_t> bytes;
};

// The new file is the first `kept_bytes` of the old, then zeros, with the patches over both.
struct Rewrite {
    std::uint64_t kept_bytes = 0;
    std::vector<Patch> patches;

    std::uint64_t size() const {
        std::uint64_t end = kept_bytes;
        for (const Patch& patch : patches) {
            end = std::max(end, patch.offset + patch.bytes.size());
        }
        return end;
    }
};

}  // namespace sframe::fix
