// SPDX-License-Identifier: GPL-2.0-or-later
// Our own JSON format, which Documentation/lint.md describes.
#include <array>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/escape.hpp"
#include "base/human.hpp"
#include "lint/output/output.hpp"

namespace sframe::lint {
namespace {

using Json = nlohmann::ordered_json;

constexpr int schema_version = 1;

void set_if_any(Json& object, const char* key, std::string_view text) {
    if (!text.empty()) {
        object[key] = printable(text);
    }
}

void add_location(Json& object, const Location& location) {
    if (!location.symbol.empty()) {
        // A string, since many JSON readers keep only 53 bits of a number.
        object["address"] = fmt::format("{:#x}", location.address);
        set_if_any(object, "section", location.section);
        object["symbol"] = printable(location.symbol);
        object["function"] = printable(demangle(location.symbol));
        object["offset"] = location.offset;
    }
    if (location.source.line != 0) {
        object["source"] = {{"file", printable(location.source.file)},
                            {"line", location.source.line}};
    }
}

Json findings_json(const std::vector<Finding>& findings) {
    Json list = Json::array();
    for (const Finding& finding : findings) {
        Json object = {{"rule", finding.rule->id},
                       {"severity", severity_name(finding.rule->severity)},
                       {"message", printable(finding.message)}};
        if (finding.location) {
            add_location(object, *finding.location);
        }
        if (finding.table_offset) {
            object["table_offset"] = *finding.table_offset;
        }
        if (finding.bytes) {
            object["bytes"] = *finding.bytes;
        }
        set_if_any(object, "found", finding.found);
        set_if_any(object, "expected", finding.expected);
        set_if_any(object, "reason", finding.waiver_reason);
        object["fix"] = finding.cure();
        list.push_back(std::move(object));
    }
    return list;
}

Json kernel_json(const KernelVerdict& kernel) {
    Json object = {{"verdict", kernel.accepted() ? "accepted" : "refused"},
                   {"reason", error_name(kernel.refusal.error).id},
                   {"offset", kernel.refusal.offset},
                   {"table_bytes", kernel.table_bytes},
                   {"functions", kernel.functions},
                   {"bad_functions", kernel.bad_functions},
                   {"rows", kernel.rows}};
    set_if_any(object, "note", kernel.note);
    return object;
}

Json coverage_json(const Coverage& coverage) {
    return {{"percent", coverage.percent()},
            {"covered_bytes", coverage.covered_bytes},
            {"code_bytes", coverage.code_bytes},
            {"uncovered_functions", coverage.uncovered_functions},
            {"waived_bytes", coverage.waived_bytes}};
}

Json fix_json(const FixReport& fix) {
    constexpr std::array outcomes{"fixed", "would-fix", "unchanged", "refused"};
    Json object = {{"outcome", outcomes.at(static_cast<std::size_t>(fix.outcome))}};
    set_if_any(object, "reason", fix.reason);
    if (fix.outcome != FixReport::Outcome::refused) {
        object["growth"] = fix.growth;
        object["uncovered_bytes"] = fix.uncovered_bytes;
        Json& omissions = object["omissions"] = Json::array();
        for (const auto& [range, reason] : fix.omissions) {
            omissions.push_back({{"address", fmt::format("{:#x}", range.start)},
                                 {"bytes", range.size()},
                                 {"reason", reason}});
        }
    }
    return object;
}

Json file_json(const FileReport& file) {
    constexpr std::array status_names{"checked", "skipped", "failed"};
    Json object = {{"path", printable(file.path)}};
    set_if_any(object, "member", file.member);
    object["status"] = status_names.at(static_cast<std::size_t>(file.status));
    set_if_any(object, "error", file.failure);
    if (file.kernel) {
        object["kernel"] = kernel_json(*file.kernel);
    }
    if (const auto& sframe = file.sframe) {
        object["sframe"] = {{"version", sframe->version},
                            {"tables", sframe->tables},
                            {"functions", sframe->functions},
                            {"rows", sframe->rows},
                            {"bytes", sframe->bytes}};
    }
    if (file.coverage) {
        object["coverage"] = coverage_json(*file.coverage);
    }
    if (file.fix) {
        object["fix"] = fix_json(*file.fix);
    }
    object["findings"] = findings_json(file.findings);
    object["waived"] = findings_json(file.waived);
    if (!file.baselined.empty()) {
        object["baselined"] = findings_json(file.baselined);
    }
    return object;
}

}  // namespace

std::string format_json(const Report& report) {
    Json root = {{"schema", schema_version}, {"files", Json::array()}};
    for (const FileReport& file : report.files) {
        root["files"].push_back(file_json(file));
    }
    if (!report.config.path.empty()) {
        root["config"] = {{"path", printable(report.config.path)},
                          {"findings", findings_json(report.config.findings)}};
    }
    Json& passed_over = root["passed_over"] = Json::array();
    for (const auto& [path, reason] : report.passed_over) {
        passed_over.push_back({{"path", printable(path)}, {"reason", reason}});
    }
    const Totals totals = report.totals();
    root["summary"] = {{"checked", totals.checked},   {"skipped", totals.skipped},
                       {"failed", totals.failed},     {"errors", totals.errors},
                       {"warnings", totals.warnings}, {"notes", totals.notes},
                       {"waived", totals.waived},     {"baselined", totals.baselined},
                       {"cured", report.cured},       {"passed_over", report.passed_over.size()},
                       {"fixed", totals.fixed},       {"would_fix", totals.would_fix},
                       {"refused", totals.refused}};
    if (totals.coverage) {
        root["summary"]["coverage"] = coverage_json(*totals.coverage);
    }
    return root.dump(json_indent) + '\n';
}

}  // namespace sframe::lint
