// SPDX-License-Identifier: GPL-2.0-or-later
// Finds a file's SFrame tables and reads them through the shared core.
#pragma once

#include "gen/unloaded.hpp"
#include "lint/model/binary.hpp"

namespace sframe::lint {

struct Table {
    sframe_section section{};  // its flags say how the starts are really encoded
    std::uint8_t stored_flags = 0;
    std::uint64_t offset = 0;  // in the ELF section

    bool has_undeclared_relative_starts() const { return section.flags != stored_flags; }
};

struct Tables {
    const Section* section = nullptr;  // null unless the bytes are those of .sframe
    Bytes bytes;                       // empty if the file has no SFrame data
    std::vector<Table> list;
    std::uint64_t end = 0;     // of the last table in `bytes`
    sframe_refusal refusal{};  // in the header that comes after those in the list
    std::optional<gen::Unloaded> unloaded;
};

// As the module does, it takes an unloaded table in place of any other.
Tables read_tables(Binary& binary);

struct Function {
    sframe_function descriptor{};
    const sframe_section* section = nullptr;
    bool starts_with_row = false;  // and so is covered throughout

    Range range() const { return {descriptor.start, descriptor.start + descriptor.size}; }
    // Replaces what `rules` holds, so that one map can serve for many functions.
    void read_rules(RuleMap& rules) const;
};

// Sound functions only: they decode, lie in code, are sorted, and neither overlap nor are empty.
using Functions = std::vector<Function>;

// Calls `visit`, in order and with no overlap, for each FDE that starts outside `functions`.
void for_each_cfi_only_function(Binary& binary, const Functions& functions,
                                const std::function<void(Range, const RuleMap&)>& visit);

}  // namespace sframe::lint
