// SPDX-License-Identifier: GPL-2.0-or-later
// The .sframe section in a subject's bytes.
#pragma once

#include <gtest/gtest.h>
#include <sys/ioctl.h>

#include <string>

#include "core/core.hpp"
#include "harness/module.hpp"
#include "support/process.hpp"

namespace selftest {

inline sframe_layout layout_of(const std::string& content) {
    sframe_layout layout{};
    sframe_refusal refusal{};
    EXPECT_TRUE(sframe::read_layout(sframe::as_bytes(content), SFRAME_ANY_ABI, layout, refusal));
    return layout;
}

// As an answer. It points into `content`.
inline sframe_answer own_table_of(const std::string& content, const sframe::Fd& stand_in) {
    const sframe_layout layout = layout_of(content);
    sframe_answer answer{};
    answer.fd = stand_in.get();
    answer.data = reinterpret_cast<std::uintptr_t>(&content[layout.sframe.offset]);
    answer.size = layout.sframe.size;
    answer.address = layout.sframe.address;
    return answer;
}

// Makes each frame one word larger than it is.
inline std::string with_wrong_rows(const std::string& content) {
    const auto where = layout_of(content).sframe;
    sframe_section section{};
    sframe_refusal refusal{};
    EXPECT_TRUE(sframe_read_header(&section, &sframe::as_bytes(content)[where.offset], where.size,
                                   0, &refusal));

    std::string changed = content;
    sframe_function function{};
    sframe_row row{};
    for (std::uint32_t index = 0; index < section.num_fdes; index++) {
        EXPECT_TRUE(sframe_read_function(&section, index, &function, &refusal));
        for (std::uint32_t left = function.num_rows; left > 0; left--) {
            EXPECT_TRUE(sframe_read_row(&section, &function, &row, &refusal));
            changed[where.offset + row.pos + function.start_width + 1] += sizeof(std::uint64_t);
        }
    }
    return changed;
}

// Gives the file that is mapped at `code` the table in `content`.
inline void replace_table(const void* code, const std::string& content) {
    const sframe::Fd stand_in = stand_in_at(code);
    sframe_answer answer = own_table_of(content, stand_in);
    check(ioctl(open_device().get(), SFRAME_IOC_ANSWER, &answer), "SFRAME_IOC_ANSWER");
}

}  // namespace selftest
