// SPDX-License-Identifier: GPL-2.0-or-later
// A table that would cost the square of its size, for tests of the core and of the module.
#pragma once

#include "core/core.hpp"
#include "support/raw_table.hpp"

namespace sframe::test {

// `count` functions of `count` bytes, from 0x1000 on, that all name the same `count` rows.
inline std::vector<std::uint8_t> with_shared_rows(std::uint32_t count,
                                                  bool last_row_is_bad = false) {
    RawTable table;
    for (std::uint32_t i = 0; i < count; i++) {
        table.functions.push_back({0x1000 + i * count, count, {}});
        table.functions[0].rows.push_back({i, true, {8}});
    }
    table.functions[0].rows.back().start = last_row_is_bad ? 0 : count - 1;
    auto bytes = table.bytes();
    for (std::uint32_t i = 0; i < count; i++) {
        overwrite(bytes, table.entry_offset(i) + offsetof(sframe_fde_v1, data_off), 0);
        overwrite(bytes, table.entry_offset(i) + offsetof(sframe_fde_v1, num_fres), count);
    }
    return bytes;
}

}  // namespace sframe::test
