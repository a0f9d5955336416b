// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "elf/debug_file.hpp"
#include "symbols/frame.hpp"

namespace sframe::symbols {

// The DWARF of one file, which must outlive this.
class DebugInfo {
public:
    DebugInfo(const ElfFile& elf, const Roots& roots);

    // The function at a link-time address, and then those inlined into it. There is always a
    // first frame, but its name can be empty.
    Frames frames_at(std::uint64_t address);

private:
    Dwarf_Die* function_at(Dwarf_Die* unit, std::uint64_t address);

    std::optional<ElfFile> common_file_;
    DwarfPtr common_dwarf_;
    DwarfPtr dwarf_;
    DieIndex units_;
    std::map<Dwarf_Off, DieIndex> functions_by_unit_;
};

}  // namespace sframe::symbols
