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

std::string summary(const ElfFile& elf, const gen::Table& table) {
    const gen::Sources& sources = table.sources;
    const std::uint64_t covered = sources.eh_frame + sources.go_table + sources.debug_frame +
                                  sources.own_table + sources.instructions;
    const std::uint64_t total = std::max(table.code_bytes, covered);
    const auto share = [&](std::uint64_t bytes) { return 100.0 * bytes / std::max<u64>(total, 1); };
    std::string text =
        fmt::format("{}: {}, {}, {}; covers {:.1f}% of {} of code\n", printable(elf.name()),
                    counted(table.functions.size(), "function"), counted(table.rows, "row"),
                    human_bytes(table.section.size()), share(covered), human_bytes(total));
    for (const auto& [bytes, source] : {std::pair{sources.eh_frame, "from .eh_frame"},
                                        {sources.go_table, "from .gopclntab"},
                                        {sources.debug_frame, "from .debug_frame"},
                                        {sources.own_table, "from its own .sframe"},
                                        {sources.instructions, "from the instructions"},
                                        {sources.corrected, "corrected from the instructions"}}) {
        if (bytes != 0) {
            text += fmt::format("  {:5.1f}% {} ({})\n", share(bytes), source, human_bytes(bytes));
        }
    }
    if (table.unreadable_entries != 0) {
        text += fmt::format("  {} of CFI could not be read\n",
                            counted(table.unreadable_entries, "record"));
    }
    if (!table.debug_frame_problem.empty()) {
        text += fmt::format("  it {}\n", printable(table.debug_frame_problem));
    }
    return text;
}

std::string list_ranges(const ElfFile& elf, std::span<const gen::Omission> ranges,
                        std::string_view heading, bool list_all) {
    if (ranges.empty()) {
        return {};
    }
    const SymbolIndex symbols(function_symbols(elf));
    const std::size_t listed = list_all ? ranges.size() : std::min(ranges.size(), max_listed);
    std::string text = fmt::format("  {} {}:\n", counted(ranges.size(), "range"), heading);
    for (const auto& [range, remark] : ranges.first(listed)) {
        text += fmt::format("    {:#x}..{:#x}", range.start, range.end);
        if (const Symbol* symbol = symbols.find(range.start)) {
            text += fmt::format(" ({}+{:#x})", printable(demangle(symbol->name)),
                                range.start - symbol->address);
        }
        text +=
            fmt::format(": {}\n", remark.empty() ? human_bytes(range.size()) : std::string(remark));
    }
    if (listed < ranges.size()) {
        text += fmt::format("    and {} more; --verbose lists all\n", ranges.size() - listed);
    }
    return text;
}

std::string report_on(const ElfFile& elf, const gen::Table& table, bool list_all) {
    std::vector<gen::Omission> uncovered;
    for (const Range& range : table.uncovered) {
        uncovered.push_back({range, {}});
    }
    std::ranges::stable_sort(uncovered, std::greater(),
                             [](const gen::Omission& omission) { return omission.range.size(); });
    return summary(elf, table) +
           list_ranges(elf, table.omissions, "could not be encoded", list_all) +
           list_ranges(elf, uncovered, "of code or data that no source covers, the largest first",
                       list_all);
}

}  // namespace

int run_gen(const GenOptions& options) {
    const ElfFile elf = ElfFile::open(options.input);
    const std::optional<std::string>& output = options.output;
    if (output && is_open_as(*output, elf.file().fd())) {
        throw FileError(*output, "is the input file; name another for the table");
    }
    const gen::Table table = gen::generate(elf, gen::Dialect::standard);
    if (table.functions.empty() && table.omissions.empty()) {
        complain(options.input + ": has no code for which a rule was found, so there is no table");
        return exit_partial;
    }
    const std::string report = report_on(elf, table, options.verbose);
    const bool table_to_stdout = output && is_open_as(*output, STDOUT_FILENO);
    if (output) {
        write_file(*output, gen::table_file(elf, table));
    }
    fmt::print(table_to_stdout ? stderr : stdout, "{}", report);
    return exit_ok;
}

}  // namespace sframe::ctl
