// SPDX-License-Identifier: GPL-2.0-or-later
// Judges rules by libdw's reading of .eh_frame. Both sides take one step on an imaginary machine
// whose registers and memory all hold different numbers, and must arrive at the same frame.
#pragma once

#include <elfutils/libdw.h>

#include <functional>
#include <string>

#include "core/core.hpp"
#include "elf/elf_file.hpp"

namespace oracle {

// The rule at an address, or null. It need only stay valid until the next call.
using RuleSource = std::function<const sframe_rule*(std::uint64_t)>;

struct Tally {
    std::uint64_t rows = 0;  // as libdw divides them; every byte of each is compared
    std::uint64_t wrong_rows = 0;
    std::uint64_t missing_rows = 0;
    std::uint64_t unjudged_rows = 0;  // libdw cannot find them, or has no CFA for them
    std::uint64_t overruled_rows = 0;
    std::string first_wrong;
    std::string first_missing;
};

class Libdw {
public:
    explicit Libdw(const sframe::ElfFile& elf);

    // Over all code that .eh_frame describes.
    // Rows that touch one of the sorted `overruled` ranges are only counted.
    Tally compare(const RuleSource& source, std::span<const sframe::Range> overruled = {}) const;
    bool has_cfi(std::uint64_t address) const;
    bool is_outermost(std::uint64_t address) const;
    std::size_t count_fdes() const;

private:
    const sframe::ElfFile& elf_;
    std::unique_ptr<Dwarf_CFI, decltype(&dwarf_cfi_end)> cfi_;
};

// What the module would make of a section that was supplied for this file. Throws if it would
// refuse the table or any function.
sframe::TablePtr compile_for(const sframe::ElfFile& elf, sframe::Region section, bool extended);

RuleSource rules_of(const sframe::TablePtr& table);

}  // namespace oracle
