// SPDX-License-Identifier: GPL-2.0-or-later
#include "fix/fix.hpp"

#include <algorithm>

#include "elf/loading.hpp"
#include "rules/from_sframe.hpp"

namespace sframe::fix {
namespace {

// Whether every reader finds the same table: by its section, by its segment, and in memory.
bool is_well_placed(const ElfFile& elf, std::uint64_t length) {
    const Segment& segment = *elf.find_segment(SFRAME_SEGMENT_TYPE);
    const Section* section = elf.find_section(".sframe");
    const bool section_agrees = section && section->offset == segment.offset &&
                                section->address == segment.address && section->size == length;
    return (section_agrees || elf.sections().empty()) &&
           elf.address_of_offset(segment.offset) == segment.address &&
           elf.bytes_at(segment.address, length).size() == length && !has_misplaced_headers(elf) &&
           !has_unzeroed_bss(elf);
}

std::string_view find_defect(const gen::Program& program, const gen::Table& table,
                             gen::Dialect dialect) {
    const ElfFile& elf = program.elf;
    const gen::Compiled own = program.compile_own();
    if (!own.verdict.table) {
        const Section* section = elf.find_section(".sframe");
        const bool has_any =
            section ? section->size != 0 : own.verdict.refusal.error > SFRAME_ERR_MAGIC;
        return has_any ? "unusable" : "missing";
    }
    bool is_wrong = !own.verdict.bad_functions.empty() ||
                    own.verdict.table->section_rows != own.section.num_fres;
    bool is_incomplete = false;
    diff(program.arch, read_section_rules(own.section, own.verdict.bad_functions), table.rules,
         [&](const Difference& part) { (part.found ? is_wrong : is_incomplete) = true; });
    if (own.section.version != (dialect == gen::Dialect::version2 ? SFRAME_V2 : SFRAME_V3)) {
        return "of another version";
    }
    if (is_wrong || is_incomplete) {
        return is_wrong ? "wrong" : "incomplete";
    }
    return is_well_placed(elf, own.section.length) ? "" : "misplaced";
}

}  // namespace

Repair plan_repair(const ElfFile& elf, gen::Dialect dialect) try {
    const gen::Program program(elf);
    Repair repair{gen::generate(elf, dialect, gen::OwnTable::last), {}, {}};
    gen::Table& table = repair.table;
    if (table.functions.empty()) {
        throw FileError(elf.name(), "has no code for which a rule was found");
    }
    repair.defect = find_defect(program, table, dialect);
    if (repair.defect.empty()) {
        return repair;
    }
    repair.rewrite = plan_rewrite(elf.file(), table.section.size(), [&](std::uint64_t address) {
        table.address = address;
        table.section = gen::encode(program.arch, dialect, table.rules, address).section;
        return table.section;
    });
    const Verdict verdict = program.compile({table.section, table.address}, dialect).verdict;
    if (!verdict.table) {
        throw FileError(elf.name(), "would get a table that the kernel refuses: " +
                                        std::string(error_name(verdict.refusal.error).text));
    }
    return repair;
} catch (const std::length_error& error) {
    throw FileError(elf.name(), error.what());
}

}  // namespace sframe::fix
