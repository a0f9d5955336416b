// SPDX-License-Identifier: GPL-2.0-or-later
// Runs of bytes, and ranges of addresses.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace sframe {

using Bytes = std::span<const std::uint8_t>;

inline std::string_view as_text(Bytes bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline Bytes as_bytes(std::string_view text) {
    return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}

// The addresses in [start, end).
struct Range {
    std::uint64_t start = 0;
    std::uint64_t end = 0;

    std::uint64_t size() const { return end - start; }
    bool contains(std::uint64_t address) const { return address - start < size(); }
    // A range from a hostile file can wrap around, and is then not contained.
    bool contains(Range part) const {
        return part.start - start <= size() && part.size() <= end - part.start;
    }
};

// Bytes and their link-time address.
struct Region {
    Bytes bytes;
    std::uint64_t address = 0;

    Range range() const { return {address, address + bytes.size()}; }
    // `inside` must lie within it.
    Region part(Range inside) const {
        return {bytes.subspan(inside.start - address, inside.size()), inside.start};
    }
};

}  // namespace sframe
