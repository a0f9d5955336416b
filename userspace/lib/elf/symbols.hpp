// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "elf/elf_file.hpp"

namespace sframe {

struct Symbol {
    std::string_view name;  // mangled; valid while the ElfFile lives
    std::uint64_t address;  // in an object file, the offset in its section
    std::uint64_t size;     // hand-written assembly often leaves it 0
    std::uint32_t section;
    std::uint8_t binding;  // STB_*
};

// The defined functions of .symtab, or else of the dynamic symbol table, in the file's order.
std::vector<Symbol> function_symbols(const ElfFile& elf);
std::vector<Symbol> exported_functions(const ElfFile& elf);
// The address of a function or of data that the file exports.
std::optional<std::uint64_t> find_export(const ElfFile& elf, std::string_view name);
// The same for any symbol of .symtab, if there is one.
std::optional<std::uint64_t> find_symbol(const ElfFile& elf, std::string_view name);

// Symbols by address. Of several at one address, it keeps the most public.
class SymbolIndex {
public:
    SymbolIndex() = default;
    explicit SymbolIndex(std::vector<Symbol> symbols);

    // The function that holds the address, or null. One with no size holds only its first byte.
    const Symbol* find(std::uint64_t address) const;
    const std::vector<Symbol>& symbols() const { return symbols_; }

private:
    std::vector<Symbol> symbols_;
};

// One SHT_SYMTAB or SHT_DYNSYM section, with its extended section indexes.
class SymbolTable {
public:
    struct Entry {
        GElf_Sym symbol;
        std::uint32_t section;  // SHN_UNDEF unless the symbol lies in a section
    };

    SymbolTable(const ElfFile& elf, std::uint32_t section_index);
    explicit SymbolTable(Elf_Data* symbols) : symbols_(symbols) {}

    std::size_t size() const { return symbols_ ? symbols_->d_size / sizeof(Elf64_Sym) : 0; }
    std::optional<Entry> at(std::uint64_t index) const;  // empty past the end

private:
    Elf_Data* symbols_;
    Elf_Data* extended_indexes_ = nullptr;
};

}  // namespace sframe
