// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/model/binary.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "lint/model/object.hpp"
#include "lint/model/source_lines.hpp"
#include "lint/model/toolchain.hpp"
#include "rules/arch/analyser.hpp"

namespace sframe::lint {

Binary::Binary(File file, DebugSearch debug_search)
    : elf_(std::move(file)),
      debug_search_(std::move(debug_search)),
      arch_(find_arch(elf_.machine(), elf_.is_big_endian())),
      addresses_(section_addresses(elf_)),
      code_(find_code(elf_, addresses_)),
      is_bare_table_(code_.empty() && elf_.segments().size() == 1 &&
                     elf_.find_segment(SFRAME_SEGMENT_TYPE)),
      code_contents_(code_.size()) {
    for (const Section& section : elf_.sections()) {
        if (is_object() && (section.flags & SHF_EXECINSTR) != 0) {
            section_ends_.emplace(addresses_[section.index] + section.size, &section);
        }
    }
    if (unsupported() == SFRAME_ERR_OK && !is_object() && analyser_for(arch()) != nullptr &&
        code_holding({elf_.entry(), elf_.entry() + 1}) != nullptr) {
        entry_code_ = find_entry_code(*analyser_for(arch()), elf_);
    }
}

Binary::~Binary() = default;

bool Binary::is_debug_file() const {
    const auto is_dropped_code = [](const Section& section) {
        return (section.flags & SHF_EXECINSTR) != 0 && section.type == SHT_NOBITS;
    };
    return std::ranges::any_of(elf_.sections(), is_dropped_code) &&
           std::ranges::none_of(elf_.sections(), is_code);
}

sframe_error Binary::unsupported() const {
    if (!elf_.is_64_bit() || (elf_.type() != ET_EXEC && elf_.type() != ET_DYN && !is_object())) {
        return SFRAME_ERR_NOT_ELF;
    }
    return arch_ != nullptr ? SFRAME_ERR_OK : SFRAME_ERR_MACHINE;
}

const Code* Binary::code_holding(Range range) const {
    const auto after = std::ranges::upper_bound(code_, range.start, {}, &Code::start);
    if (after == code_.begin()) {
        return nullptr;
    }
    const Code& code = *std::prev(after);
    return code.contains(range) ? &code : nullptr;
}

Bytes Binary::code_bytes(Range range) const {
    const Code* code = code_holding(range);
    if (!code) {
        return {};
    }
    Bytes& all = code_contents_[code - code_.data()];
    if (all.empty()) {
        all = elf_.file().read(code->file_offset, code->size());
    }
    return all.subspan(range.start - code->start, range.size());
}

bool Binary::is_plt(Range range) const {
    const Code* code = code_holding(range);
    if (code && !code->name.empty()) {
        return code->is_plt();
    }
    const Analyser* analyser = analyser_for(arch());
    return analyser != nullptr && analyser->looks_like_plt(code_bytes(range));
}

Region Binary::relocated(const Section& section) {
    const Bytes stored = elf_.contents(section);
    if (!is_object()) {
        return {stored, section.address};
    }
    std::vector<std::uint8_t>& copy = relocated_.emplace_back(stored.begin(), stored.end());
    if (std::string problem = relocate(elf_, addresses_, section, copy); !problem.empty()) {
        relocation_problems_.push_back(std::move(problem));
    }
    return {copy, addresses_[section.index]};
}

const cfi::EhFrame& Binary::eh_frame() {
    if (!eh_frame_) {
        const Section* section = elf_.find_section(".eh_frame");
        const Region region = section ? relocated(*section) : find_eh_frame(elf_);
        eh_frame_.emplace(cfi::Input{
            .arch = arch(),
            .bytes = region.bytes,
            .address = region.address,
            .ends_at_terminator = section == nullptr,
        });
    }
    return *eh_frame_;
}

CfiSource Binary::cfi_source() {
    return {eh_frame(), [this](Range fde) {
                return code_holding({fde.start, fde.start + 1}) != nullptr;
            }};
}

const ElfFile* Binary::debug_file() {
    if (!debug_file_) {
        debug_file_.emplace();
        auto& [directories, roots, path] = debug_search_;
        if (std::error_code absent; path.empty() && elf_.file().fd() >= 0) {
            path = std::filesystem::canonical(elf_.name(), absent);
            // A tree that is staged for packaging has its own.
            for (std::filesystem::path top = path; top.has_relative_path();) {
                top = top.parent_path();
                if (is_directory(top / "usr/lib/debug", absent)) {
                    directories.push_back(top / "usr/lib/debug");
                }
            }
        }
        if (!is_object() && !path.empty()) {
            roots.emplace_back(own_root);
            *debug_file_ = find_debug_file(elf_, path, roots, directories);
        }
    }
    return *debug_file_ ? &**debug_file_ : nullptr;
}

const Binary::Generated& Binary::generated() {
    if (!generated_) {
        generated_.emplace();
        try {
            const gen::Dialect dialect =
                has_unloaded_table(elf_) ? gen::Dialect::extended : gen::Dialect::standard;
            gen::Table table = gen::generate(elf_, dialect, gen::OwnTable::unused);
            generated_ = {std::move(table.rules), std::move(table.corrections)};
        } catch (const FileError&) {
            return *generated_;
        }
    }
    return *generated_;
}

const SymbolIndex& Binary::symbols() {
    if (!symbols_) {
        const ElfFile* separate = elf_.find_section(".symtab") ? nullptr : debug_file();
        std::vector<Symbol> functions =
            function_symbols(separate && separate->find_section(".symtab") ? *separate : elf_);
        for (Symbol& symbol : functions) {
            if (is_object() && symbol.section < addresses_.size()) {
                symbol.address += addresses_[symbol.section];
            }
        }
        symbols_.emplace(std::move(functions));
    }
    return *symbols_;
}

Location Binary::locate(std::uint64_t address, std::uint64_t function) {
    const Code* code = code_holding({address, address + 1});
    std::uint64_t origin = code && is_object() ? code->start : 0;
    Location location;
    location.section = code ? code->name : "";
    // A function with no instructions lies at the end of its section, which can be empty.
    if (const auto ending = section_ends_.find(address); !code && ending != section_ends_.end()) {
        origin = addresses_[ending->second->index];
        location.section = ending->second->name;
    }
    location.address = address - origin;
    if (code && code->is_plt()) {
        location.symbol = code->name;
        location.offset = address - code->start;
        return location;
    }
    const Symbol* symbol = symbols().find(address);
    if (!symbol) {
        symbol = symbols().find(function);
    }
    location.symbol = symbol ? std::string(symbol->name) : fmt::format("{:#x}", function - origin);
    location.offset = address - (symbol ? symbol->address : function);
    return location;
}

SourceLine Binary::source_line(std::uint64_t address) {
    const Code* code = code_holding({address, address + 1});
    if (!code || code->is_plt()) {
        return {};
    }
    if (!lines_) {
        const ElfFile* separate = has_source_lines(elf_) ? nullptr : debug_file();
        lines_ = std::make_unique<SourceLines>(separate ? *separate : elf_, addresses_);
    }
    return lines_->find(address);
}

}  // namespace sframe::lint
