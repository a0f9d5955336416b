// SPDX-License-Identifier: GPL-2.0-or-later
// One ELF file as the checks see it, whether it is linked or not.
#pragma once

#include <list>
#include <map>

#include "elf/code.hpp"
#include "elf/symbols.hpp"
#include "lint/model/debug_search.hpp"
#include "lint/model/report.hpp"
#include "rules/from_cfi.hpp"

namespace sframe::lint {

class SourceLines;

// Symbols, CFI and source lines are read when first asked for. Reads may throw FileError.
class Binary {
public:
    explicit Binary(File file, DebugSearch debug_search = {});
    ~Binary();

    const ElfFile& elf() const { return elf_; }
    bool is_object() const { return elf_.type() == ET_REL; }
    bool is_debug_file() const;
    // Whether it is only a wrapper for another file's table, as `sframectl gen` writes.
    bool is_bare_table() const { return is_bare_table_; }
    // Why SFrame is not defined for such a file, or SFRAME_ERR_OK.
    sframe_error unsupported() const;
    const Arch& arch() const { return *arch_; }  // only if it is supported

    const std::vector<Code>& code() const { return code_; }  // sorted and disjoint
    const Code* code_holding(Range range) const;             // null unless one holds all of it
    Bytes code_bytes(Range range) const;                     // empty unless one holds all of it
    bool is_plt(Range range) const;
    std::optional<std::uint64_t> entry_code() const { return entry_code_; }

    // A section's contents, with relocations applied.
    Region relocated(const Section& section);
    const std::vector<std::string>& relocation_problems() const { return relocation_problems_; }

    const cfi::EhFrame& eh_frame();
    CfiSource cfi_source();
    const SymbolIndex& symbols();
    // What all other sources of `sframectl gen` say. Empty for a file that it does not take.
    struct Generated {
        RuleMap rules;
        std::vector<Range> corrections;
    };
    const Generated& generated();

    // `function` is where the function that holds the address starts.
    Location locate(std::uint64_t address, std::uint64_t function);
    SourceLine source_line(std::uint64_t address);

private:
    const ElfFile* debug_file();  // null if there is none

    ElfFile elf_;
    DebugSearch debug_search_;
    std::optional<std::optional<ElfFile>> debug_file_;
    const Arch* arch_;
    std::vector<std::uint64_t> addresses_;
    std::vector<Code> code_;
    bool is_bare_table_;
    std::optional<std::uint64_t> entry_code_;
    mutable std::vector<Bytes> code_contents_;              // of each, once it is needed
    std::map<std::uint64_t, const Section*> section_ends_;  // of an object's code
    std::list<std::vector<std::uint8_t>> relocated_;
    std::vector<std::string> relocation_problems_;
    std::optional<cfi::EhFrame> eh_frame_;
    std::optional<SymbolIndex> symbols_;
    std::optional<Generated> generated_;
    std::unique_ptr<SourceLines> lines_;
};

}  // namespace sframe::lint
