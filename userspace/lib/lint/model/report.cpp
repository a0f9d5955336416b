// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/model/report.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "base/human.hpp"

namespace sframe::lint {

std::string Location::label() const {
    if (offset == 0 && symbol.starts_with("0x")) {
        return symbol;
    }
    return fmt::format("{}+{:#x}", demangle(symbol), offset);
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

std::string FileReport::name() const {
    return member.empty() ? path : fmt::format("{}({})", path, member);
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
        if (file->status == Status::failed) {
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
