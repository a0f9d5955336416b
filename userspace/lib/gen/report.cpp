// SPDX-License-Identifier: GPL-2.0-or-later
#include "gen/report.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/escape.hpp"
#include "base/human.hpp"
#include "elf/symbols.hpp"

namespace sframe::gen {
namespace {

constexpr std::size_t max_listed = 10;

std::string summary(const Table& table, Shares shares) {
    const Sources& sources = table.sources;
    const std::uint64_t covered = sources.total();
    const std::uint64_t total = std::max(table.code_bytes, covered);
    const auto share = [&](std::uint64_t bytes) { return 100.0 * bytes / std::max<u64>(total, 1); };
    std::string text = fmt::format("{}, {}, {}", counted(table.functions.size(), "function"),
                                   counted(table.rows, "row"), human_bytes(table.section.size()));
    text += shares == Shares::given ? fmt::format("; covers {:.1f}% of {} of code\n",
                                                  share(covered), human_bytes(total))
                                    : "\n";
    for (const auto& [bytes, source] : {std::pair{sources.eh_frame, "from .eh_frame"},
                                        {sources.go_table, "from .gopclntab"},
                                        {sources.debug_frame, "from .debug_frame"},
                                        {sources.own_table, "from its own .sframe"},
                                        {sources.instructions, "from the instructions"},
                                        {sources.corrected, "corrected from the instructions"}}) {
        if (bytes != 0 && shares == Shares::given) {
            text += fmt::format("  {:5.1f}% {} ({})\n", share(bytes), source, human_bytes(bytes));
        } else if (bytes != 0) {
            text += fmt::format("    {} of code {}\n", human_bytes(bytes), source);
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

std::string list_ranges(const ElfFile& elf, std::span<const Omission> ranges,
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

}  // namespace

std::string describe(const ElfFile& elf, const Table& table, bool list_all, Shares shares) {
    std::vector<Omission> uncovered;
    for (const Range& range : table.uncovered) {
        uncovered.push_back({range, {}});
    }
    std::ranges::stable_sort(uncovered, std::greater(),
                             [](const Omission& omission) { return omission.range.size(); });
    return summary(table, shares) +
           list_ranges(elf, table.omissions, "could not be encoded", list_all) +
           list_ranges(elf, uncovered, "of code or data that no source covers, the largest first",
                       list_all);
}

}  // namespace sframe::gen
