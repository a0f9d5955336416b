// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the .sframe section in a subject's bytes.
#pragma once

#include <gtest/gtest.h>

#include <string>

#include "core/core.hpp"

namespace selftest {

inline sframe_layout layout_of(const std::string& content) {
    sframe_layout layout{};
    sframe_refusal refusal{};
    EXPECT_TRUE(sframe::read_layout(sframe::as_bytes(content), SFRAME_ANY_ABI, layout, refusal));
    return layout;
}

// As the answer to a request. It points into `content`.
inline sframe_supply own_table_of(const std::string& content, std::uint64_t cookie) {
    const sframe_layout layout = layout_of(content);
    sframe_supply supply{};
    supply.cookie = cookie;
    supply.data = reinterpret_cast<std::uintptr_t>(&content[layout.sframe.offset]);
    supply.size = layout.sframe.size;
    supply.address = layout.sframe.address;
    return supply;
}

}  // namespace selftest
