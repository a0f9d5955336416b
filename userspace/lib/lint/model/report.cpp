// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/model/report.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/core.h>

#include "base/human.hpp"

namespace sframe::lint {

std::string Location::label() const {
    if (offset == 0 && symbol.starts_with("0x")) {
        return symbol;
    }
    return fmt::format("{}+{:#x}", demangle(symbol), offset);
}

std::string Finding::stable_symbol() const {
    if (!location || location->symbol.starts_with("0x")) {
        return {};
    }
    std::string_view name = location->symbol;
    // Compilers number their clones of a function, as in f.constprop.0 and f.llvm.1234.
    for (std::size_t dot = name.find_last_not_of("0123456789");
         dot != name.npos && dot + 1 < name.size() && name[dot] == '.';
         dot = name.find_last_not_of("0123456789")) {
        name = name.substr(0, dot);
    }
    constexpr std::size_t rust_hash = sizeof("17h0123456789abcdefE") - 1;
    if (name.size() > rust_hash && name.substr(name.size() - rust_hash).starts_with("17h")) {
        name.remove_suffix(rust_hash);
    }
    return std::string(name);
}

double Coverage::percent() const {
    constexpr double whole = 100;
    constexpr double steps = 100;
    if (code_bytes == 0) {
        return whole;
    }
    const double scaled = static_cast<double>(covered_bytes) * whole * steps;
    return std::floor(scaled / static_cast<double>(code_bytes)) / steps;
}

void FileReport::set_aside(std::vector<Finding>& list,
                           const std::function<bool(Finding&)>& is_accepted) {
    for (Finding& finding : std::exchange(findings, {})) {
        (is_accepted(finding) ? list : findings).push_back(std::move(finding));
    }
}

std::string FileReport::name() const {
    return member.empty() ? path : fmt::format("{}({})", path, member);
}

std::string FileReport::distinct_name(const std::string& its_path) const {
    const std::string number = namesakes == 0 ? "" : fmt::format(" #{}", namesakes + 1);
    return member.empty() ? its_path : fmt::format("{}({}){}", its_path, member, number);
}

std::vector<const FileReport*> Report::subjects() const {
    std::vector<const FileReport*> list;
    list.reserve(files.size() + 1);
    for (const FileReport& file : files) {
        list.push_back(&file);
    }
    if (!config.findings.empty()) {
        list.push_back(&config);
    }
    return list;
}

bool Report::fails(const Finding& finding) const {
    return fail_on && finding.rule->severity >= *fail_on;
}

Totals Report::totals() const {
    Totals totals;
    for (const FileReport& file : files) {
        totals.checked += file.status == Status::checked;
        totals.skipped += file.status == Status::skipped;
        totals.failed += file.status == Status::failed;
        totals.waived += file.waived.size();
        totals.baselined += file.baselined.size();
        totals.fixed += file.fix_was(FixReport::Outcome::fixed);
        totals.would_fix += file.fix_was(FixReport::Outcome::would_fix);
        totals.refused += file.fix_was(FixReport::Outcome::refused);
        if (const auto& coverage = file.coverage) {
            Coverage& sum = totals.coverage ? *totals.coverage : totals.coverage.emplace();
            sum.covered_bytes += coverage->covered_bytes;
            sum.code_bytes += coverage->code_bytes;
            sum.uncovered_functions += coverage->uncovered_functions;
            sum.waived_bytes += coverage->waived_bytes;
        }
    }
    for (const FileReport* file : subjects()) {
        for (const Finding& finding : file->findings) {
            totals.errors += finding.rule->severity == Severity::error;
            totals.warnings += finding.rule->severity == Severity::warning;
            totals.notes += finding.rule->severity == Severity::note;
        }
    }
    return totals;
}

ExitStatus Report::exit_status() const {
    ExitStatus status = exit_clean;
    for (const FileReport* file : subjects()) {
        if (file->status == Status::failed || file->fix_was(FixReport::Outcome::refused)) {
            return exit_trouble;
        }
        if (std::ranges::any_of(file->findings,
                                [this](const Finding& one) { return fails(one); })) {
            status = exit_findings;
        }
    }
    return status;
}

}  // namespace sframe::lint
