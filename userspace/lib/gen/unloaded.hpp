// SPDX-License-Identifier: GPL-2.0-or-later
// Writes and reads the unloaded table. <sframe/unloaded.h> has its format.
#pragma once

#include <optional>

#include "elf/elf_file.hpp"
#include "gen/encoder.hpp"

namespace sframe::gen {

struct Unloaded {
    Region table;            // empty if the footer is damaged
    sframe_refusal refusal;  // why it must not be used, if so
};

// Unlike the module, it checks all of the code. Nothing if the file has no such table.
std::optional<Unloaded> read_unloaded(const ElfFile& elf);

// The table and its footer. It must have functions, and be encoded for address zero.
std::vector<std::uint8_t> with_footer(const ElfFile& elf, const Encoded& table);

}  // namespace sframe::gen
