// SPDX-License-Identifier: GPL-2.0-or-later
#include "gen/generate.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/file.hpp"
#include "elf/dynamic.hpp"
#include "rules/arch/stubs.hpp"
#include "rules/from_cfi.hpp"
#include "rules/from_sframe.hpp"

namespace sframe::gen {
namespace {

constexpr std::uint64_t page_size = 4096;
constexpr std::size_t min_typical_row_bytes = 4;  // of .eh_frame
constexpr std::uint64_t max_entry_code = 128;

std::uint64_t first_free_page(const ElfFile& elf) {
    std::uint64_t end = 0;
    for (const Segment& segment : elf.segments()) {
        if (segment.type == PT_LOAD) {
            end = std::max(end, segment.address + segment.memory_size);
        }
    }
    return (end + page_size - 1) / page_size * page_size;
}

// A section's header, and what the module makes of the section.
struct Compiled {
    sframe_section section{};
    Verdict verdict;
};

// A file as the module sees it.
class Program {
public:
    explicit Program(const ElfFile& file) : elf(file), arch(require_supported(file)) {
        sframe_refusal refusal{};
        if (!read_layout(elf.file(), arch.abi.id, layout_, refusal)) {
            throw FileError(elf.name(), "is truncated, or its program headers are malformed");
        }
    }

    bool is_code(Range range) const {
        const auto holds_it = [&](const sframe_segment& segment) {
            return Range{segment.address, segment.address + segment.size}.contains(range);
        };
        const sframe_code& code = layout_.code;
        return range.size() <= UINT32_MAX &&
               std::any_of(code.segments, code.segments + code.num_segments, holds_it);
    }

    Compiled compile(Region region, Dialect dialect) const {
        Compiled result;
        if (sframe_read_header(&result.section, region.bytes.data(), region.bytes.size(),
                               region.address, &result.verdict.refusal)) {
            result.section.allow_extended = dialect == Dialect::extended;
            result.verdict = compile_table(result.section, layout_.code);
        }
        return result;
    }

    Compiled compile_own() const {
        const sframe_segment& segment = layout_.sframe;
        if (!elf.file().contains(segment.offset, segment.size)) {
            return {};
        }
        return compile({elf.file().read(segment.offset, segment.size), segment.address},
                       Dialect::standard);
    }

    const ElfFile& elf;
    const Arch& arch;

private:
    sframe_layout layout_{};
};

class Generator {
public:
    Generator(const ElfFile& elf, Dialect dialect)
        : program_(elf), elf_(elf), arch_(program_.arch), dialect_(dialect) {}

    Table run() && {
        read_cfi();
        table_.inferred_functions = read_linker_stubs();
        table_.own_functions = fill_gaps(own_rules());
        table_.inferred_functions += fill_gaps(entry_point_rules());

        table_.address = first_free_page(elf_);
        static_cast<Encoded&>(table_) = encode(arch_, dialect_, table_.rules, table_.address);
        return std::move(table_);
    }

private:
    // Returns how many functions that added.
    std::size_t fill_gaps(const RuleMap& lower) {
        if (lower.empty()) {
            return 0;
        }
        const std::size_t before = table_.rules.count_functions();
        table_.rules = overlay(std::move(table_.rules), lower);
        return table_.rules.count_functions() - before;
    }

    RuleMap cfi_rules(const cfi::EhFrame& frame, cfi::TrackAnchor track_anchor) {
        CfiSource source(
            frame, [&](Range range) { return program_.is_code(range); }, track_anchor);
        RuleMap rules;
        rules.reserve(frame.input().bytes.size() / min_typical_row_bytes);
        source.read({0, UINT64_MAX}, rules);
        table_.omissions.clear();
        for (const CfiSource::Unreadable& part : source.unreadable()) {
            table_.omissions.push_back({part.range, part.problem.text});
        }
        return rules;
    }

    // Rules that track the anchor miss the walker's fast path. They pay only in the dynamic
    // loader, whose resolver keeps its CFA there across deep calls. It is the library that needs
    // no other.
    bool should_track_anchor() const {
        if (dialect_ != Dialect::extended) {
            return false;
        }
        const DynamicInfo dynamic = read_dynamic(elf_);
        return !dynamic.soname.empty() && dynamic.needed.empty() &&
               std::ranges::any_of(table_.rules.spans(), [&](const Span& span) {
                   return span.rule.cfa.base == arch_.anchor;
               });
    }

    void read_cfi() {
        const Region region = find_eh_frame(elf_);
        const cfi::EhFrame frame({arch_, region.bytes, region.address});
        table_.unreadable_entries = frame.problems().size();
        table_.rules = cfi_rules(frame, cfi::TrackAnchor::no);
        if (should_track_anchor()) {
            table_.rules = cfi_rules(frame, cfi::TrackAnchor::yes);
        }
        table_.rules.remove_if(
            [&](const sframe_rule& rule) { return !can_encode(arch_, dialect_, rule); },
            [&](const Span& span) { omit(span, why_not_encodable(span.rule)); });
        std::ranges::stable_sort(table_.omissions, {},
                                 [](const Omission& omission) { return omission.range.start; });
    }

    std::string_view why_not_encodable(const sframe_rule& rule) const {
        if (rule.kind == SFRAME_RULE_NONE) {
            return "a DWARF expression of an unknown form";
        }
        if (can_encode(arch_, Dialect::extended, rule)) {
            return "a CFA that standard SFrame cannot express; 'add' and 'serve' cover it";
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

    std::size_t read_linker_stubs() {
        const StubReader& stubs = *stub_reader(arch_);
        RuleMap rules;
        for (const std::string_view name :
             {".init", ".fini", ".plt", ".plt.sec", ".plt.got", ".iplt"}) {
            const Section* section = elf_.find_section(name);
            if (section == nullptr) {
                continue;
            }
            const Range range{section->address, section->address + section->size};
            if (program_.is_code(range) && !table_.rules.gaps(range).empty()) {
                const auto read =
                    name == ".init" || name == ".fini" ? stubs.read_function : stubs.read_plt;
                rules = overlay(std::move(rules), read(elf_.bytes_at(range.start, range.size()),
                                                       range.start, Padding::covered));
            }
        }
        return fill_gaps(rules);
    }

    // A supplied table replaces the file's own, so it must lose none of its rules.
    RuleMap own_rules() const {
        const Compiled own = program_.compile_own();
        if (!own.verdict.table) {
            return {};
        }
        RuleMap rules = read_section_rules(own.section, own.verdict.bad_functions);
        rules.remove_if(
            [&](const sframe_rule& rule) { return !can_encode(arch_, dialect_, rule); });
        return rules;
    }

    // The entry code has no size, so the next function must follow closely enough to bound it.
    RuleMap entry_point_rules() const {
        const RuleMap& known = table_.rules;
        const std::size_t next = known.first_from(elf_.entry());
        RuleMap rules;
        if (next < known.size()) {
            const Range range{elf_.entry(), known[next].start};
            if (range.size() <= max_entry_code && program_.is_code(range) &&
                stub_reader(arch_)->looks_like_entry(elf_.bytes_at(range.start, range.size()))) {
                rules.append(range, outermost_rule());
            }
        }
        return rules;
    }

    const Program program_;
    const ElfFile& elf_;
    const Arch& arch_;
    const Dialect dialect_;
    Table table_;
};

}  // namespace

const Arch* supported_arch(const ElfFile& elf) {
    const Arch* arch = elf.is_64_bit() ? find_arch(elf.machine(), elf.is_big_endian()) : nullptr;
    return arch != nullptr && arch->module_walks_it ? arch : nullptr;
}

const Arch& require_supported(const ElfFile& elf) {
    const Arch* arch = supported_arch(elf);
    if (arch == nullptr) {
        throw FileError(elf.name(), fmt::format("is not for {}", module_arch().name));
    }
    if (elf.type() != ET_EXEC && elf.type() != ET_DYN) {
        throw FileError(elf.name(), "is not an executable or a shared library");
    }
    return *arch;
}

Table generate(const ElfFile& elf, Dialect dialect) {
    return Generator(elf, dialect).run();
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
    bool lacks_a_rule = false;
    diff(program.arch, read_section_rules(own.section, {}), table.rules,
         [&](const Difference& difference) { lacks_a_rule |= difference.expected != nullptr; });
    return !lacks_a_rule || !compile_generated(elf, table).table;
}

}  // namespace sframe::gen
