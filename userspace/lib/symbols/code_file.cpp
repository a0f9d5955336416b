// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/code_file.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "elf/go_table.hpp"
#include "symbols/mini_debug_info.hpp"
#include "symbols/source_name.hpp"

namespace sframe::symbols {
namespace {

// Without the version that .symtab gives some names, as in memcpy@@GLIBC_2.14.
std::string name_of(const Symbol& symbol) {
    return source_name(symbol.name.substr(0, symbol.name.find('@')));
}

}  // namespace

Frame unnamed_frame(std::string_view path, std::uint64_t offset) {
    return {.function = fmt::format("{}+{:#x}", path.substr(path.rfind('/') + 1), offset),
            .is_unnamed = true};
}

CodeFile::CodeFile(const File& file, const Roots& roots)
    : elf_(file),
      debug_file_(elf_.find_section(".debug_info") ? std::nullopt
                                                   : find_debug_file(elf_, elf_.name(), roots)),
      mini_debug_info_(read_mini_debug_info(elf_)),
      debug_info_(debug_file_ ? *debug_file_ : elf_, roots),
      symbols_(all_symbols()) {
    // A 32-bit program has names all the same.
    if (gen::supported_arch(elf_) != nullptr) {
        read_unwind_table();
    }
}

std::vector<Symbol> CodeFile::all_symbols() const {
    const ElfFile& fullest =
        debug_file_ && debug_file_->find_section(".symtab") ? *debug_file_ : elf_;
    std::vector<Symbol> symbols = function_symbols(fullest);
    if (fullest.find_section(".symtab")) {
        return symbols;
    }
    if (mini_debug_info_) {
        std::ranges::copy(function_symbols(*mini_debug_info_), std::back_inserter(symbols));
    }
    for (const GoFunction& function : find_go_functions(elf_)) {
        symbols.push_back(
            {function.name(), function.range.start, function.range.size(), SHN_ABS, STB_GLOBAL});
    }
    return symbols;
}

void CodeFile::read_unwind_table() {
    gen::Table table = gen::generate(elf_, gen::Dialect::extended);
    rules_ = gen::compile_generated(elf_, table).table;
    functions_ = std::move(table.functions);
}

const sframe_rule* CodeFile::rule_at(std::uint64_t offset) const {
    return rules_ ? sframe_lookup_offset(rules_.get(), offset) : nullptr;
}

bool CodeFile::precedes_planted_return(std::uint64_t offset) const {
    const sframe_rule* rule = rule_at(offset);
    const bool starts_root =
        rule && rule->kind == SFRAME_RULE_OUTERMOST && rule_at(offset - 1) != rule;
    return starts_root || is_signal_trampoline(offset);
}

bool CodeFile::is_signal_trampoline(std::uint64_t offset) const {
    const sframe_rule* rule = rule_at(offset);
    return rule && (rule->flags & SFRAME_RULE_SIGNAL) != 0;
}

std::uint64_t CodeFile::distance_into_function(std::uint64_t address) const {
    const auto after = std::ranges::upper_bound(functions_, address, {}, &Range::start);
    if (after == functions_.begin() || address >= std::prev(after)->end) {
        return 0;
    }
    return address - std::prev(after)->start;
}

Frames CodeFile::frames_at(std::uint64_t offset) {
    const std::optional<std::uint64_t> address = elf_.address_of_offset(offset);
    if (!address) {
        return {unnamed_frame(elf_.name(), offset)};
    }
    // A stripped file's unwind table still tells which samples are in the same function.
    const std::uint64_t distance = distance_into_function(*address);
    const Symbol* symbol = symbols_.find(*address);
    if (!symbol) {
        symbol = symbols_.find(*address - distance);
    }

    Frames frames = debug_info_.frames_at(*address);
    std::string& name = frames.front().function;
    if (symbol) {
        name = name_of(*symbol);
    }
    if (name.empty()) {
        name = unnamed_frame(elf_.name(), offset - distance).function;
        frames.front().is_unnamed = true;
    }
    return frames;
}

std::string CodeFile::build_id() const {
    return fmt::format("{:02x}", fmt::join(sframe::build_id(elf_), ""));
}

}  // namespace sframe::symbols
