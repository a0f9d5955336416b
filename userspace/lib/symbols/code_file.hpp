// SPDX-License-Identifier: GPL-2.0-or-later
// What is at an offset in a program or library. Offsets are all that a caller needs to know:
// they are the same wherever the file is loaded, and whichever linker laid it out.
#pragma once

#include "elf/symbols.hpp"
#include "gen/generate.hpp"
#include "symbols/debug_info.hpp"

namespace sframe::symbols {

// "libc.so.6+0x27249", for code that has no name.
Frame unnamed_frame(std::string_view path, std::uint64_t offset);

class CodeFile {
public:
    // The file's name is its path below each of `roots`. Throws FileError.
    CodeFile(const File& file, const Roots& roots);

    // The function there, and then those inlined into it. Never empty.
    Frames frames_at(std::uint64_t offset);
    std::string build_id() const;  // in hex

    // These answer from the same table that the module is given.
    bool has_rule(std::uint64_t offset) const { return rule_at(offset) != nullptr; }
    bool is_signal_trampoline(std::uint64_t offset) const;
    // No call precedes a signal trampoline or a coroutine's base. Their rules begin a byte early,
    // since a return address is looked up one byte back.
    bool precedes_planted_return(std::uint64_t offset) const;

private:
    std::vector<Symbol> all_symbols() const;
    void read_unwind_table();
    const sframe_rule* rule_at(std::uint64_t offset) const;
    std::uint64_t distance_into_function(std::uint64_t address) const;

    ElfFile elf_;
    std::optional<ElfFile> debug_file_;
    std::optional<ElfFile> mini_debug_info_;
    DebugInfo debug_info_;
    SymbolIndex symbols_;
    TablePtr rules_;
    std::vector<Range> functions_;
};

}  // namespace sframe::symbols
