// SPDX-License-Identifier: GPL-2.0-or-later
// A whole file, as the module reads it.
#include "fuzz/checks.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const sframe::Verdict verdict = sframe::load_table({data, size}, SFRAME_ANY_ABI, max_bytes);
    require(bool(verdict.table) == (verdict.refusal.error == SFRAME_ERR_OK));
    if (!verdict.table) {
        return 0;
    }
    require(verdict.table->bytes <= max_bytes);
    for (std::size_t offset = 0; offset < size; offset += 1 + size / 256) {
        require_usable(sframe_lookup_offset(verdict.table.get(), offset));
    }
    return 0;
}
