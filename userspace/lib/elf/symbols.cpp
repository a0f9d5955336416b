// SPDX-License-Identifier: GPL-2.0-or-later
#include "elf/symbols.hpp"

#include <algorithm>
#include <climits>
#include <tuple>

#include "base/huge_pages.hpp"
#include "elf/dynamic.hpp"

namespace sframe {
namespace {

std::vector<Symbol> read_functions(const SymbolTable& table, Bytes strings) {
    std::vector<Symbol> functions;
    reserve_to_fill(functions, table.size());
    for (std::uint64_t index = 1; const auto entry = table.at(index); ++index) {
        const GElf_Sym& symbol = entry->symbol;
        const int type = GELF_ST_TYPE(symbol.st_info);
        const std::string_view name = string_at(strings, symbol.st_name);
        if ((type == STT_FUNC || type == STT_GNU_IFUNC) && entry->section != SHN_UNDEF &&
            !name.empty()) {
            functions.push_back({name, symbol.st_value, symbol.st_size, entry->section,
                                 static_cast<std::uint8_t>(GELF_ST_BIND(symbol.st_info))});
        }
    }
    return functions;
}

std::optional<std::uint64_t> find_in(const SymbolTable& table, std::string_view strings,
                                     std::string_view name) {
    for (std::uint64_t index = 1; const auto entry = table.at(index); ++index) {
        const std::size_t start = entry->symbol.st_name;
        if (entry->section != SHN_UNDEF && start + name.size() < strings.size() &&
            strings[start + name.size()] == '\0' && strings.substr(start).starts_with(name)) {
            return entry->symbol.st_value;
        }
    }
    return std::nullopt;
}

// Lower is better: "free" reads better than its aliases "__libc_free" and "cfree".
auto preference(const Symbol& symbol) {
    return std::tuple(symbol.size == 0, symbol.binding == STB_LOCAL,
                      symbol.name.find_first_not_of('_'), symbol.name.size(), symbol.name);
}

}  // namespace

SymbolTable::SymbolTable(const ElfFile& elf, std::uint32_t section_index)
    : symbols_(elf_getdata(elf_getscn(elf.handle(), section_index), nullptr)) {
    for (const Section& section : elf.sections()) {
        if (section.type == SHT_SYMTAB_SHNDX && section.link == section_index) {
            extended_indexes_ = elf_getdata(elf_getscn(elf.handle(), section.index), nullptr);
        }
    }
}

std::optional<SymbolTable::Entry> SymbolTable::at(std::uint64_t index) const {
    Entry entry{};
    if (index > INT_MAX || !gelf_getsymshndx(symbols_, extended_indexes_, static_cast<int>(index),
                                             &entry.symbol, &entry.section)) {
        return std::nullopt;
    }
    if (entry.symbol.st_shndx != SHN_XINDEX) {
        entry.section = entry.symbol.st_shndx < SHN_LORESERVE ? entry.symbol.st_shndx : SHN_UNDEF;
    }
    return entry;
}

std::vector<Symbol> function_symbols(const ElfFile& elf) {
    const std::vector<Section>& sections = elf.sections();
    for (const std::uint32_t type : {SHT_SYMTAB, SHT_DYNSYM}) {
        const auto table = std::ranges::find(sections, type, &Section::type);
        if (table != sections.end() && table->link < sections.size()) {
            return read_functions(SymbolTable(elf, table->index),
                                  elf.contents(sections[table->link]));
        }
    }
    return exported_functions(elf);
}

std::vector<Symbol> exported_functions(const ElfFile& elf) {
    const DynamicSymbols dynamic = find_dynamic_symbols(elf);
    return read_functions(SymbolTable(dynamic.symbols), dynamic.strings);
}

std::optional<std::uint64_t> find_export(const ElfFile& elf, std::string_view name) {
    const DynamicSymbols dynamic = find_dynamic_symbols(elf);
    return find_in(SymbolTable(dynamic.symbols), as_text(dynamic.strings), name);
}

std::optional<std::uint64_t> find_symbol(const ElfFile& elf, std::string_view name) {
    const Section* table = elf.find_section(".symtab");
    if (table == nullptr || table->link >= elf.sections().size()) {
        return find_export(elf, name);
    }
    return find_in(SymbolTable(elf, table->index),
                   as_text(elf.contents(elf.sections()[table->link])), name);
}

// Linkers leave long sorted runs, on which a merge sort is the faster.
SymbolIndex::SymbolIndex(std::vector<Symbol> symbols) : symbols_(std::move(symbols)) {
    std::ranges::stable_sort(symbols_, [](const Symbol& left, const Symbol& right) {
        if (left.address != right.address) {
            return left.address < right.address;
        }
        return preference(left) < preference(right);
    });
    const auto same_address = [](const Symbol& left, const Symbol& right) {
        return left.address == right.address;
    };
    symbols_.erase(std::unique(symbols_.begin(), symbols_.end(), same_address), symbols_.end());
}

const Symbol* SymbolIndex::find(std::uint64_t address) const {
    const auto after = std::ranges::upper_bound(symbols_, address, {}, &Symbol::address);
    if (after == symbols_.begin()) {
        return nullptr;
    }
    const Symbol& symbol = *std::prev(after);
    return address - symbol.address < std::max<std::uint64_t>(symbol.size, 1) ? &symbol : nullptr;
}

}  // namespace sframe
