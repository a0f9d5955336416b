// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/model/object.hpp"

#include <algorithm>
#include <climits>
#include <functional>

#include <fmt/core.h>

#include "arch/arch.hpp"
#include "base/human.hpp"
#include "elf/symbols.hpp"

namespace sframe::lint {
namespace {

const RelocationType* find_type(const ElfFile& elf, std::uint64_t type) {
    const Arch* arch = find_arch(elf.machine(), elf.is_big_endian());
    if (arch == nullptr) {
        return nullptr;
    }
    const auto found = std::ranges::find(arch->relocations, type, &RelocationType::type);
    return found == arch->relocations.end() ? nullptr : &*found;
}

void store(std::span<std::uint8_t> field, std::uint64_t value, bool big_endian) {
    for (std::uint8_t& byte : field) {
        byte = static_cast<std::uint8_t>(value);
        value >>= CHAR_BIT;
    }
    if (big_endian) {
        std::ranges::reverse(field);
    }
}

std::vector<GElf_Rela> read_relocations(const ElfFile& elf, const Section& table) {
    Elf_Data* data = elf_getdata(elf_getscn(elf.handle(), table.index), nullptr);
    std::vector<GElf_Rela> entries;
    GElf_Rela entry;
    for (int index = 0; gelf_getrela(data, index, &entry); ++index) {
        // Type 0 is "none" on every machine.
        if (GELF_R_TYPE(entry.r_info) != 0) {
            entries.push_back(entry);
        }
    }
    return entries;
}

// Where each function's start field is. Nothing unless the section is a single table.
std::optional<std::vector<std::uint64_t>> start_fields(Bytes data, std::size_t relocations) {
    sframe_section table{};
    sframe_refusal refusal{};
    if (!sframe_read_header(&table, data.data(), data.size(), 0, &refusal)) {
        return std::nullopt;
    }
    const Bytes rest = data.subspan(table.length);
    if (relocations > table.num_fdes && std::ranges::any_of(rest, std::identity())) {
        return std::nullopt;  // more tables follow
    }
    std::vector<std::uint64_t> fields;
    for (std::uint32_t index = 0; index < table.num_fdes; ++index) {
        sframe_function function{};
        sframe_read_function(&table, index, &function, &refusal);
        fields.push_back(function.pos);
    }
    return fields;
}

}  // namespace

const Section* find_sframe_section(const ElfFile& elf) {
    if (const Section* named = elf.find_section(".sframe")) {
        return named;
    }
    const auto typed = std::ranges::find(elf.sections(), SFRAME_SECTION_TYPE, &Section::type);
    return typed == elf.sections().end() ? nullptr : &*typed;
}

std::vector<std::uint64_t> section_addresses(const ElfFile& elf) {
    constexpr std::uint64_t spacing = 64;
    const Section* sframe = find_sframe_section(elf);
    std::vector<std::uint64_t> addresses;
    std::uint64_t next = spacing;
    for (const Section& section : elf.sections()) {
        if (elf.type() != ET_REL) {
            addresses.push_back(section.address);
        } else if ((section.flags & SHF_EXECINSTR) != 0 || &section == sframe ||
                   section.name == ".eh_frame") {
            addresses.push_back(next);
            next += (section.size / spacing + 2) * spacing;
        } else {
            addresses.push_back(0);
        }
    }
    return addresses;
}

std::string relocate(const ElfFile& elf, std::span<const std::uint64_t> addresses,
                     const Section& section, std::span<std::uint8_t> data) {
    const auto table = std::ranges::find_if(elf.sections(), [&](const Section& candidate) {
        return candidate.type == SHT_RELA && candidate.info == section.index;
    });
    if (table == elf.sections().end()) {
        return {};
    }
    std::vector<GElf_Rela> entries = read_relocations(elf, *table);

    // "ld -r" before 2.45 merges the tables but leaves the relocations at their old offsets. The
    // final link still works, since GNU ld gives the nth relocation to the nth function.
    const bool is_sframe = &section == find_sframe_section(elf);
    if (const auto fields = is_sframe ? start_fields(data, entries.size()) : std::nullopt) {
        const bool in_place = std::ranges::equal(entries, *fields, {}, &GElf_Rela::r_offset);
        const std::size_t count = in_place ? entries.size() : table->size / sizeof(Elf64_Rela);
        if (count != fields->size() || entries.size() != fields->size()) {
            return fmt::format("{} has {} for {}", section.name, counted(count, "relocation"),
                               counted(fields->size(), "function"));
        }
        for (std::size_t index = 0; index < entries.size(); ++index) {
            entries[index].r_offset = (*fields)[index];
        }
    }

    const SymbolTable symbols(elf, table->link);
    std::string problem;
    for (const GElf_Rela& entry : entries) {
        const RelocationType* type = find_type(elf, GELF_R_TYPE(entry.r_info));
        const auto target = symbols.at(GELF_R_SYM(entry.r_info));
        if (!type || !target || target->section >= addresses.size() ||
            !sframe_fits(entry.r_offset, type->width, data.size())) {
            problem = fmt::format("cannot apply the relocation at byte {:#x} of {}", entry.r_offset,
                                  section.name);
            continue;
        }
        std::uint64_t value = addresses[target->section] + target->symbol.st_value + entry.r_addend;
        if (type->relative) {
            value -= addresses[section.index] + entry.r_offset;
        }
        store(data.subspan(entry.r_offset, type->width), value, elf.is_big_endian());
    }
    return problem;
}

}  // namespace sframe::lint
