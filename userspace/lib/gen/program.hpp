// SPDX-License-Identifier: GPL-2.0-or-later
// An executable or a shared library, as the module sees it.
#pragma once

#include "arch/arch.hpp"
#include "elf/elf_file.hpp"
#include "gen/encoder.hpp"

namespace sframe::gen {

// Null unless the file is for an architecture whose stacks the module walks.
const Arch* supported_arch(const ElfFile& elf);
// Throws FileError for anything but an executable or shared library of such an architecture.
const Arch& require_supported(const ElfFile& elf);

// A section's header, and what the module makes of the section.
struct Compiled {
    sframe_section section{};
    Verdict verdict;
};

class Program {
public:
    explicit Program(const ElfFile& file);  // throws FileError

    std::span<const sframe_segment> code() const {
        return {layout_.code.segments, layout_.code.num_segments};
    }
    bool is_code(Range range) const;
    Compiled compile(Region region, Dialect dialect) const;
    Compiled compile_own() const;  // the unloaded table if there is one, as in the module

    const ElfFile& elf;
    const Arch& arch;

private:
    sframe_layout layout_{};
};

}  // namespace sframe::gen
