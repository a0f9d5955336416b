// SPDX-License-Identifier: GPL-2.0-or-later
// Writes SFrame bytes of any version, right or wrong, field by field from the specification.
// It shares nothing with the decoder, not even the structs.
#pragma once

#include <cstdint>
#include <cstring>
#include <vector>

namespace sframe::test {

struct RawRow {
    std::uint32_t start;
    bool base_is_sp;
    std::vector<std::int32_t> words;
    int width_code = 2;
    bool ra_signed = false;
};

struct RawFunction {
    std::uint64_t start;
    std::uint32_t size;
    std::vector<RawRow> rows;
    std::uint8_t info = 2;  // four-byte row starts
    std::uint8_t type = 0;
    std::uint8_t rep_size = 0;
};

struct RawTable {
    static constexpr std::uint64_t address = 0x100000;
    static constexpr std::size_t header_bytes = 28;

    int version = 2;
    std::uint8_t flags = 0x1;
    std::uint8_t abi = 3;
    std::uint8_t aux_bytes = 0;
    std::vector<RawFunction> functions = {};

    std::size_t entry_bytes() const { return version == 1 ? 17 : version == 2 ? 20 : 16; }
    std::size_t entry_offset(std::size_t index) const {
        return header_bytes + aux_bytes + index * entry_bytes();
    }
    std::vector<std::uint8_t> bytes() const;
};

inline void overwrite(std::vector<std::uint8_t>& bytes, std::size_t offset, std::uint32_t value) {
    std::memcpy(&bytes.at(offset), &value, sizeof(value));
}

}  // namespace sframe::test
