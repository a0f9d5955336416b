// SPDX-License-Identifier: GPL-2.0-or-later
// `sframectl gen` and its report.
#include <algorithm>

#include <fmt/core.h>

#include "base/escape.hpp"
#include "base/human.hpp"
#include "base/output.hpp"
#include "ctl/commands.hpp"
#include "elf/symbols.hpp"
#include "gen/generate.hpp"

namespace sframe::ctl {
namespace {

constexpr std::size_t max_listed = 10;

// Sections are the better measure, since a code segment can also hold constants.
std::uint64_t code_bytes(const ElfFile& elf) {
    std::uint64_t in_sections = 0;
    for (const Section& section : elf.sections()) {
        in_sections += (section.flags & SHF_EXECINSTR) != 0 ? section.size : 0;
    }
    std::uint64_t in_segments = 0;
    for (const Segment& segment : elf.segments()) {
        in_segments +=
            segment.type == PT_LOAD && (segment.flags & PF_X) != 0 ? segment.file_size : 0;
    }
    return in_sections != 0 ? in_sections : in_segments;
}

std::string summary(const ElfFile& elf, const gen::Table& table) {
    std::uint64_t covered = 0;
    for (const Range& range : table.functions) {
        covered += range.size();
    }
    const std::uint64_t total = std::max(code_bytes(elf), covered);
    std::string text =
        fmt::format("{}: {}, {}, {}; covers {:.1f}% of {} of code\n", printable(elf.name()),
                    counted(table.functions.size(), "function"), counted(table.rows, "row"),
                    human_bytes(table.section.size()), 100.0 * covered / total, human_bytes(total));
    if (table.own_functions != 0) {
        text +=
            fmt::format("  {} from its own .sframe\n", counted(table.own_functions, "function"));
    }
    if (table.inferred_functions != 0) {
        text += fmt::format("  {} inferred from instructions\n",
                            counted(table.inferred_functions, "function"));
    }
    if (table.unreadable_entries != 0) {
        text += fmt::format("  {} of .eh_frame could not be read\n",
                            counted(table.unreadable_entries, "record"));
    }
    return text;
}

std::string omissions(const ElfFile& elf, const gen::Table& table, bool list_all) {
    if (table.omissions.empty()) {
        return {};
    }
    const SymbolIndex symbols(function_symbols(elf));
    const std::size_t count = table.omissions.size();
    const std::size_t listed = list_all ? count : std::min(count, max_listed);

    std::string text = fmt::format("  {} could not be encoded:\n", counted(count, "range"));
    for (const gen::Omission& omission : std::span(table.omissions).first(listed)) {
        const Range& range = omission.range;
        text += fmt::format("    {:#x}..{:#x}", range.start, range.end);
        if (const Symbol* symbol = symbols.find(range.start)) {
            text += fmt::format(" ({}+{:#x})", printable(demangle(symbol->name)),
                                range.start - symbol->address);
        }
        text += fmt::format(": {}\n", omission.reason);
    }
    if (listed < count) {
        text += fmt::format("    and {} more; --verbose lists all\n", count - listed);
    }
    return text;
}

}  // namespace

int run_gen(const GenOptions& options) {
    const ElfFile elf = ElfFile::open(options.input);
    if (is_open_as(options.output, elf.file().fd())) {
        throw FileError(options.output, "is the input file; name another for the table");
    }
    const gen::Table table = gen::generate(elf, gen::Dialect::standard);
    if (table.functions.empty() && table.omissions.empty()) {
        complain(options.input + ": has no usable .eh_frame, so no table was written");
        return exit_partial;
    }
    const std::string report = summary(elf, table) + omissions(elf, table, options.verbose);
    std::FILE* report_stream = is_open_as(options.output, STDOUT_FILENO) ? stderr : stdout;
    write_file(options.output, gen::table_file(elf, table));
    fmt::print(report_stream, "{}", report);
    return exit_ok;
}

}  // namespace sframe::ctl
