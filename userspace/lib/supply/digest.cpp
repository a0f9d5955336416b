// SPDX-License-Identifier: GPL-2.0-or-later
#include "supply/digest.hpp"

#include <unistd.h>
#include <zlib.h>

#include <algorithm>

namespace sframe::supply {

std::uint64_t code_digest(int file, std::span<const Extent> code) {
    constexpr std::size_t buffer_bytes = 64 << 10;
    constexpr std::uint64_t is_valid = 1ULL << UINT32_WIDTH;
    std::vector<std::uint8_t> buffer(buffer_bytes);
    std::uint64_t checksum = 0;
    for (Extent rest : code) {
        while (rest.size != 0) {
            const ssize_t count =
                pread(file, buffer.data(), std::min(rest.size, buffer.size()), rest.offset);
            if (count <= 0) {
                return 0;
            }
            checksum = crc32(checksum, buffer.data(), count);
            rest = {rest.offset + count, rest.size - count};
        }
    }
    return checksum | is_valid;
}

}  // namespace sframe::supply
