// SPDX-License-Identifier: GPL-2.0-or-later
#include "fix/fix.hpp"

#include <algorithm>

#include "elf/code.hpp"
#include "elf/loading.hpp"
#include "fix/append.hpp"
#include "fix/loadable.hpp"
#include "gen/unloaded.hpp"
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
           elf.bytes_at(segment.address, length).size() == length;
}

// The analyser follows code from one section into the next, as from .text into .fini. Readers
// expect a function to lie in one.
RuleMap split_by_section(const ElfFile& elf, const RuleMap& rules) {
    RuleMap split;
    split.reserve(rules.size());
    for (const Code& code : find_code(elf)) {
        split.append_part(rules, code);
    }
    return split;
}

std::string_view why_refused(const ElfFile& elf, sframe_error error) {
    if (error == SFRAME_ERR_STALE) {
        return "for other code";
    }
    const Section* section = elf.find_section(".sframe");
    const bool has_any = section ? section->size != 0 : error > SFRAME_ERR_MAGIC;
    return has_any || error == SFRAME_ERR_FOOTER ? "unusable" : "missing";
}

std::string_view find_defect(const gen::Program& program, const gen::Table& table,
                             gen::Dialect dialect) {
    const ElfFile& elf = program.elf;
    const gen::Compiled own = program.compile_own();
    if (!own.verdict.table) {
        return why_refused(elf, own.verdict.refusal.error);
    }
    const bool is_unloaded = own.section.allow_extended;
    const bool wants_loaded = dialect != gen::Dialect::extended;
    if (wants_loaded && is_unloaded) {
        return "not loadable";
    }
    if (wants_loaded && own.section.version != gen::version_of(dialect)) {
        return "of another version";
    }
    bool is_wrong = !own.verdict.bad_functions.empty() ||
                    own.verdict.table->section_rows != own.section.num_fres;
    bool is_incomplete = false;
    diff(program.arch, read_section_rules(own.section, own.verdict.bad_functions), table.rules,
         [&](const Difference& part) { (part.found ? is_wrong : is_incomplete) = true; });
    if (is_wrong || is_incomplete) {
        return is_wrong ? "wrong" : "incomplete";
    }
    if (is_unloaded) {
        return "";
    }
    // Only a loadable table mends the program headers.
    const bool has_bad_layout = has_misplaced_headers(elf) || has_unzeroed_bss(elf);
    return is_well_placed(elf, own.section.length) && !(wants_loaded && has_bad_layout)
               ? ""
               : "misplaced";
}

}  // namespace

Repair plan_repair(const ElfFile& elf, gen::Dialect dialect) try {
    const gen::Program program(elf);
    Repair repair{gen::generate(elf, dialect, gen::OwnTable::last), {}, {}};
    gen::Table& table = repair.table;
    table.rules = split_by_section(elf, table.rules);
    const auto encode_for = [&](std::uint64_t address) {
        table.address = address;
        static_cast<gen::Encoded&>(table) =
            gen::encode(program.arch, dialect, table.rules, address, table.checked);
    };
    encode_for(dialect == gen::Dialect::extended ? 0 : table.address);
    if (table.functions.empty()) {
        throw FileError(elf.name(), "has no code for which a rule was found");
    }
    repair.defect = find_defect(program, table, dialect);
    if (repair.defect.empty()) {
        return repair;
    }
    if (dialect == gen::Dialect::extended) {
        repair.rewrite = plan_append(elf.file(), gen::with_footer(elf, table));
    } else {
        repair.rewrite =
            plan_loadable(elf.file(), table.section.size(), [&](std::uint64_t address) {
                encode_for(address);
                return table.section;
            });
    }
    return repair;
} catch (const std::length_error& error) {
    throw FileError(elf.name(), error.what());
}

}  // namespace sframe::fix
