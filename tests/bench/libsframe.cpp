// SPDX-License-Identifier: GPL-2.0-or-later
#include "bench/libsframe.hpp"

#include <sframe-api.h>

#include "bench/report.hpp"

namespace bench {

Libsframe::Libsframe(std::span<const std::uint8_t> section) {
    int error = 0;
    decoder_ = sframe_decode(reinterpret_cast<const char*>(section.data()), section.size(), &error);
    require(decoder_, "libsframe reads the table");
}

Libsframe::~Libsframe() {
    sframe_decoder_free(&decoder_);
}

std::int32_t Libsframe::cfa_offset(std::int64_t address) const {
    sframe_frame_row_entry row;
    int error = 0;
    if (sframe_find_fre(decoder_, address, &row) != 0) {
        return 0;
    }
    return sframe_fre_get_cfa_offset(decoder_, &row, SFRAME_FDE_TYPE_DEFAULT, &error);
}

}  // namespace bench
