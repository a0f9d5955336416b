// SPDX-License-Identifier: GPL-2.0-or-later
#include "support/raw_table.hpp"

namespace sframe::test {
namespace {

struct Writer {
    bool big_endian;
    std::vector<std::uint8_t> bytes = {};

    void put(std::uint64_t value, int width) {
        for (int i = 0; i < width; i++) {
            bytes.push_back(value >> 8 * (big_endian ? width - 1 - i : i));
        }
    }

    void put(const RawRow& row, int start_width_code) {
        put(row.start, 1 << start_width_code);
        put(row.base_is_sp | row.words.size() << 1 | row.width_code << 5 | row.ra_signed << 7, 1);
        for (const std::int32_t word : row.words) {
            put(word, 1 << row.width_code);
        }
    }
};

}  // namespace

std::vector<std::uint8_t> RawTable::bytes() const {
    Writer entries{abi == 1};
    Writer rows{abi == 1};
    std::size_t num_rows = 0;
    for (std::size_t i = 0; i < functions.size(); i++) {
        const RawFunction& function = functions[i];
        const std::uint64_t origin = address + (flags & 0x4 ? entry_offset(i) : 0);
        entries.put(function.start - origin, version == 3 ? 8 : 4);
        entries.put(function.size, 4);
        entries.put(rows.bytes.size(), 4);

        Writer& attributes = version == 3 ? rows : entries;
        attributes.put(function.rows.size(), version == 3 ? 2 : 4);
        attributes.put(function.info, 1);
        if (version == 2) {
            attributes.put(function.rep_size, 1);
            attributes.put(0, 2);
        } else if (version == 3) {
            attributes.put(function.type, 1);
            attributes.put(function.rep_size, 1);
        }
        for (const RawRow& row : function.rows) {
            rows.put(row, function.info & 0x3);
        }
        num_rows += function.rows.size();
    }

    Writer table{abi == 1};
    table.put(0xdee2, 2);
    for (const int byte : {version, +flags, +abi, 0, abi == 3 ? -8 : 0, +aux_bytes}) {
        table.put(byte, 1);
    }
    for (const std::size_t word :
         {functions.size(), num_rows, rows.bytes.size(), std::size_t{0}, entries.bytes.size()}) {
        table.put(word, 4);
    }
    table.bytes.resize(header_bytes + aux_bytes);
    table.bytes.insert(table.bytes.end(), entries.bytes.begin(), entries.bytes.end());
    table.bytes.insert(table.bytes.end(), rows.bytes.begin(), rows.bytes.end());
    return table.bytes;
}

}  // namespace sframe::test
