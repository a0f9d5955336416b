// SPDX-License-Identifier: GPL-2.0-or-later
// One way to break each check of an SFrame header, for tests of the core and of the module.
#pragma once

#include <cstring>
#include <ostream>
#include <vector>

#include "core/core.hpp"

namespace sframe::test {

struct HeaderDefect {
    const char* name;
    sframe_error error;
    std::size_t offset;  // of the field that is blamed
    void (*damage)(sframe_header& header);

    void apply(void* table) const {
        sframe_header header;
        std::memcpy(&header, table, sizeof(header));
        damage(header);
        std::memcpy(table, &header, sizeof(header));
    }

    friend std::ostream& operator<<(std::ostream& out, const HeaderDefect& defect) {
        return out << defect.name;
    }
};

// For a little-endian table with functions, in a segment of under 283 bytes.
inline const std::vector<HeaderDefect> header_defects = {
    {"magic", SFRAME_ERR_MAGIC, 0, [](sframe_header& h) { h.magic++; }},
    {"version_zero", SFRAME_ERR_VERSION, 2, [](sframe_header& h) { h.version = 0; }},
    {"version_four", SFRAME_ERR_VERSION, 2, [](sframe_header& h) { h.version = 4; }},
    {"unknown_flag", SFRAME_ERR_FLAGS, 3, [](sframe_header& h) { h.flags |= 0x8; }},
    {"not_sorted", SFRAME_ERR_SORTED_FLAG, 3, [](sframe_header& h) { h.flags ^= SFRAME_F_SORTED; }},
    {"unknown_abi", SFRAME_ERR_ABI, 4, [](sframe_header& h) { h.abi = 9; }},
    {"big_endian_abi", SFRAME_ERR_ABI, 4, [](sframe_header& h) { h.abi = SFRAME_ABI_AARCH64_BE; }},
    {"fixed_ra", SFRAME_ERR_FIXED_RA, 6, [](sframe_header& h) { h.fixed_ra += 8; }},
    {"aux_len", SFRAME_ERR_AUX_BOUNDS, 7, [](sframe_header& h) { h.aux_len = 255; }},
    // Times an entry of 16 or 20 bytes, this is 0 in 32 bits.
    {"num_fdes", SFRAME_ERR_FDE_BOUNDS, 8, [](sframe_header& h) { h.num_fdes = 1U << 30; }},
    {"num_fres", SFRAME_ERR_ROW_COUNT, 12, [](sframe_header& h) { h.num_fres = h.fre_len; }},
    {"fre_len", SFRAME_ERR_FRE_BOUNDS, 16, [](sframe_header& h) { h.fre_len = UINT32_MAX; }},
    {"fde_off", SFRAME_ERR_FDE_BOUNDS, 20, [](sframe_header& h) { h.fde_off = UINT32_MAX; }},
    {"fre_off", SFRAME_ERR_FRE_BOUNDS, 24, [](sframe_header& h) { h.fre_off = UINT32_MAX; }},
    {"areas_overlap", SFRAME_ERR_AREAS_OVERLAP, 24, [](sframe_header& h) { h.fre_off--; }},
};

}  // namespace sframe::test
