// SPDX-License-Identifier: GPL-2.0-or-later
#include "gen/generate.hpp"

#include <algorithm>
#include <utility>

#include "elf/debug_frame.hpp"
#include "gen/from_code.hpp"
#include "rules/arch/analyser.hpp"
#include "rules/from_cfi.hpp"
#include "rules/from_sframe.hpp"

namespace sframe::gen {
namespace {

constexpr std::uint64_t page_size = 4096;
constexpr std::size_t min_typical_row_bytes = 4;  // of .eh_frame

std::uint64_t first_free_page(const ElfFile& elf) {
    std::uint64_t end = 0;
    for (const Segment& segment : elf.segments()) {
        if (segment.type == PT_LOAD) {
            end = std::max(end, segment.address + segment.memory_size);
        }
    }
    return (end + page_size - 1) / page_size * page_size;
}

class Generator {
public:
    Generator(const ElfFile& elf, Dialect dialect)
        : program_(elf), elf_(elf), arch_(program_.arch), dialect_(dialect) {}

    Table run(OwnTable own) && {
        Sources& sources = table_.sources;
        sources.eh_frame = fill_gaps(cfi_rules(find_eh_frame(elf_), cfi::Format::eh_frame));
        sources.go_table = fill_gaps(go_rules());
        sources.debug_frame = fill_gaps(debug_frame_rules());
        if (own == OwnTable::before_instructions) {
            sources.own_table = fill_gaps(own_rules(own));
        }

        // Rules that cannot be encoded are still there, so the analyser does not guess at those.
        CodeFindings code = read_code(program_, table_.rules);
        table_.code_bytes = code.code_bytes;
        sources.instructions = encodable_bytes(code.derived);
        table_.checked = std::move(code.checked);
        table_.corrections = std::move(code.corrections);
        for (const Range& range : table_.corrections) {
            sources.corrected += range.size();
        }
        if (own == OwnTable::last) {
            covered_bytes_ = encodable_bytes(table_.rules);
            sources.own_table = fill_gaps(own_rules(own));
        }
        list_uncovered(code.gaps);
        remove_unencodable();

        table_.address = first_free_page(elf_);
        static_cast<Encoded&>(table_) =
            encode(arch_, dialect_, table_.rules, table_.address, table_.checked);
        return std::move(table_);
    }

private:
    std::uint64_t encodable_bytes(const RuleMap& rules) const {
        std::vector<char> encodable;
        for (const sframe_rule& rule : rules.rules()) {
            encodable.push_back(can_encode(arch_, dialect_, rule) ? 1 : 0);
        }
        std::uint64_t bytes = 0;
        for (const Span span : rules) {
            bytes += encodable[span.rule_number] != 0 ? span.size() : 0;
        }
        return bytes;
    }

    // Returns how many more bytes the table will cover.
    std::uint64_t fill_gaps(RuleMap lower) {
        if (lower.empty()) {
            return 0;
        }
        table_.rules = overlay(std::move(table_.rules), std::move(lower));
        const std::uint64_t before = std::exchange(covered_bytes_, encodable_bytes(table_.rules));
        return covered_bytes_ - before;
    }

    RuleMap cfi_rules(Region region, cfi::Format format) {
        const cfi::EhFrame frame(
            {.arch = arch_, .bytes = region.bytes, .address = region.address, .format = format});
        // The FDE of a discarded function starts at zero, which a code segment can too.
        CfiSource source(frame,
                         [&](Range range) { return range.start != 0 && program_.is_code(range); });
        RuleMap rules;
        rules.reserve(region.bytes.size() / min_typical_row_bytes);
        source.read({0, UINT64_MAX}, rules);
        table_.unreadable_entries += frame.problems().size();
        for (const CfiSource::Unreadable& part : source.unreadable()) {
            table_.omissions.push_back({part.range, part.problem.text});
        }
        return rules;
    }

    RuleMap go_rules() const {
        std::vector<GoFunction> functions = find_go_functions(elf_);
        std::erase_if(functions, [&](const GoFunction& function) {
            return function.range.start == 0 || !program_.is_code(function.range);
        });
        return analyser_for(arch_)->go_rules(elf_, functions);
    }

    RuleMap debug_frame_rules() {
        // Go's says neither where the frame pointer is saved nor where the stack is switched.
        if (is_go_program(elf_)) {
            return {};
        }
        try {
            return cfi_rules({find_debug_frame(elf_), 0}, cfi::Format::debug_frame);
        } catch (const FileError& error) {
            table_.debug_frame_problem = error.cause();
            return {};
        }
    }

    void list_uncovered(std::span<const Region> gaps) {
        // Where CFI could not be read, the instructions may have stood in.
        for (const Omission& omission : std::exchange(table_.omissions, {})) {
            for (const Range& range : table_.rules.gaps(omission.range)) {
                omit(range, omission.reason);
            }
        }
        for (const Region& gap : gaps) {
            for (const Range& range : table_.rules.gaps(gap.range())) {
                if (!arch_.is_padding(gap.part(range).bytes)) {
                    table_.uncovered.push_back(range);
                }
            }
        }
    }

    void remove_unencodable() {
        table_.rules.remove_if(
            [&](const sframe_rule& rule) { return !can_encode(arch_, dialect_, rule); },
            [&](const Span& span) { omit(span, why_not_encodable(span.rule)); });
        std::ranges::stable_sort(table_.omissions, {},
                                 [](const Omission& omission) { return omission.range.start; });
    }

    std::string_view why_not_encodable(const sframe_rule& rule) const {
        if (same_bytes(rule, withdrawn_rule())) {
            return "the instructions contradict its rule, and give no sure one";
        }
        if (rule.kind == SFRAME_RULE_NONE) {
            return "a DWARF expression or a stack switch of an unknown form";
        }
        if (can_encode(arch_, Dialect::standard, rule)) {
            return "a rule that only version 3 can express";
        }
        if (can_encode(arch_, Dialect::extended, rule)) {
            return "a rule that standard SFrame cannot express; 'sframectl add', 'serve' and plain "
                   "--fix cover it";
        }
        return "a rule that SFrame cannot express";
    }

    void omit(Range range, std::string_view reason) {
        std::vector<Omission>& omissions = table_.omissions;
        if (!omissions.empty() && omissions.back().range.end == range.start &&
            omissions.back().reason == reason) {
            omissions.back().range.end = range.end;
        } else {
            omissions.push_back({range, reason});
        }
    }

    // A supplied table replaces the file's own, so it must lose none of its rules. But linkers
    // have often described their stubs wrongly, so those are left to the analyser.
    RuleMap own_rules(OwnTable place) const {
        const Compiled own = program_.compile_own();
        if (!own.verdict.table) {
            return {};
        }
        const RuleMap all = read_section_rules(own.section, own.verdict.bad_functions);
        RuleMap rules;
        all.for_each_function({0, UINT64_MAX}, [&](Range function, std::size_t) {
            if (!table_.rules.gaps(function).empty() &&
                !analyser_for(arch_)->looks_like_plt(
                    elf_.bytes_at(function.start, function.size())) &&
                (place != OwnTable::last || agrees(all, function))) {
                rules.append_part(all, function);
            }
        });
        return rules;
    }

    // One that is wrong where it can be checked may be another build's.
    bool agrees(const RuleMap& own, Range function) const {
        RuleMap found;
        RuleMap expected;
        found.append_part(own, function);
        expected.append_part(table_.rules, function);
        bool differs = false;
        diff(arch_, found, expected, [&](const Difference& part) { differs |= part.parts.any(); });
        return !differs;
    }

    const Program program_;
    const ElfFile& elf_;
    const Arch& arch_;
    const Dialect dialect_;
    Table table_;
    std::uint64_t covered_bytes_ = 0;
};

}  // namespace

Table generate(const ElfFile& elf, Dialect dialect, OwnTable own) {
    return Generator(elf, dialect).run(own);
}

Verdict compile_generated(const ElfFile& elf, const Table& table) {
    return Program(elf).compile({table.section, table.address}, Dialect::extended).verdict;
}

bool own_table_is_enough(const ElfFile& elf, const Table& table) {
    const Program program(elf);
    const Compiled own = program.compile_own();
    if (!own.verdict.table || !own.verdict.bad_functions.empty()) {
        return false;
    }
    const RuleMap rules = read_section_rules(own.section, {});
    bool is_worse = false;
    diff(program.arch, rules, table.rules,
         [&](const Difference& difference) { is_worse |= difference.expected != nullptr; });
    // A table from --fix has the corrections. Any other is as wrong as the CFI.
    for (const Range& range : table.corrections) {
        const sframe_rule* found = rules.at(range.start);
        const sframe_rule* expected = table.rules.at(range.start);
        is_worse |= found != nullptr &&
                    (expected == nullptr ||
                     ((expected->flags & rule_fp_undefined) != 0 && found->fp.how == SFRAME_SAME));
    }
    return !is_worse || !compile_generated(elf, table).table;
}

}  // namespace sframe::gen
