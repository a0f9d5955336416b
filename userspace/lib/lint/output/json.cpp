// SPDX-License-Identifier: GPL-2.0-or-later
// The two JSON formats: our own, and SARIF 2.1.0. They share a file since the library is slow to
// compile.
#include <algorithm>
#include <cctype>

#include <fmt/core.h>
#include <sframe/version.h>
#include <nlohmann/json.hpp>

#include "lint/output/output.hpp"
#include "text/escape.hpp"
#include "text/human.hpp"

namespace sframe::lint {
namespace {

using Json = nlohmann::ordered_json;

constexpr int schema_version = 1;
constexpr int indent = 2;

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
        list.push_back(std::move(object));
    }
    return list;
}

Json kernel_json(const KernelVerdict& kernel) {
    Json object = {{"verdict", kernel.accepted() ? "accepted" : "refused"},
                   {"reason", error_name(kernel.fault.error).id},
                   {"offset", kernel.fault.offset},
                   {"table_bytes", kernel.table_bytes},
                   {"functions", kernel.functions},
                   {"bad_functions", kernel.bad_functions},
                   {"rows", kernel.rows}};
    set_if_any(object, "note", kernel.note);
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
    if (const auto& coverage = file.coverage) {
        object["coverage"] = {{"percent", coverage->percent()},
                              {"covered_bytes", coverage->covered_bytes},
                              {"code_bytes", coverage->code_bytes},
                              {"uncovered_functions", coverage->uncovered_functions}};
    }
    object["findings"] = findings_json(file.findings);
    object["waived"] = findings_json(file.waived);
    return object;
}

Json sarif_artifact(std::string_view path) {
    constexpr std::string_view plain_marks = "/-._~";
    std::string uri = path.starts_with('/') ? "file://" : "";
    for (const char character : path) {
        const auto byte = static_cast<unsigned char>(character);
        if (std::isalnum(byte) != 0 || plain_marks.find(character) != std::string_view::npos) {
            uri += character;
        } else {
            uri += fmt::format("%{:02X}", byte);
        }
    }
    return {{"artifactLocation", {{"uri", uri}}}};
}

// SARIF reads braces as placeholders and brackets as links.
Json sarif_message(std::string_view text) {
    std::string escaped;
    for (const char character : printable(text)) {
        if (character == '{' || character == '}') {
            escaped += character;
        } else if (character == '[' || character == ']') {
            escaped += '\\';
        }
        escaped += character;
    }
    return {{"text", escaped}};
}

Json sarif_rule(const Rule& rule) {
    return {{"id", rule.id},
            {"shortDescription", {{"text", rule.summary}}},
            {"fullDescription", {{"text", rule.cause}}},
            {"help", {{"text", rule.cure}}},
            {"defaultConfiguration", {{"level", severity_name(rule.severity)}}}};
}

// Code-scanning services show the first location, so the source line goes there if it is known.
Json sarif_result(const FileReport& file, const Finding& finding) {
    Json place = {{"physicalLocation", sarif_artifact(file.path)}};
    std::string subject = file.name();
    if (const auto& location = finding.location) {
        Json& physical = place["physicalLocation"];
        if (location->source.line > 0) {
            physical = sarif_artifact(location->source.file);
            physical["region"]["startLine"] = location->source.line;
        } else {
            physical["address"]["absoluteAddress"] = location->address;
        }
        if (!location->symbol.empty()) {
            subject += ": " + location->label();
            place["logicalLocations"].push_back(
                {{"fullyQualifiedName", printable(demangle(location->symbol))},
                 {"decoratedName", printable(location->symbol)},
                 {"kind", "function"}});
        }
    }
    return {{"ruleId", finding.rule->id},
            {"ruleIndex", std::ranges::find(all_rules(), finding.rule) - all_rules().begin()},
            {"level", severity_name(finding.rule->severity)},
            {"message", sarif_message(subject + ": " + finding.message)},
            {"analysisTarget", sarif_artifact(file.path)["artifactLocation"]},
            {"locations", Json::array({place})}};
}

Json sarif_results(const Report& report) {
    Json results = Json::array();
    for (const FileReport* file : report.subjects()) {
        for (const Finding& finding : file->findings) {
            results.push_back(sarif_result(*file, finding));
            results.back()["suppressions"] = Json::array();
        }
        for (const Finding& finding : file->waived) {
            Json suppression = {{"kind", "external"}};
            set_if_any(suppression, "justification", finding.waiver_reason);
            results.push_back(sarif_result(*file, finding));
            results.back()["suppressions"].push_back(suppression);
        }
    }
    return results;
}

Json sarif_invocation(const Report& report) {
    Json failures = Json::array();
    for (const FileReport& file : report.files) {
        if (file.status == Status::failed) {
            const Json place = {{"physicalLocation", sarif_artifact(file.path)}};
            failures.push_back({{"level", "error"},
                                {"message", sarif_message(file.name() + ": " + file.failure)},
                                {"locations", Json::array({place})}});
        }
    }
    return {{"executionSuccessful", failures.empty()},
            {"exitCode", report.exit_status()},
            {"toolExecutionNotifications", failures}};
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
    const Totals totals = report.totals();
    root["summary"] = {{"checked", totals.checked},   {"skipped", totals.skipped},
                       {"failed", totals.failed},     {"errors", totals.errors},
                       {"warnings", totals.warnings}, {"notes", totals.notes},
                       {"waived", totals.waived}};
    return root.dump(indent) + '\n';
}

std::string format_sarif(const Report& report) {
    Json driver = {{"name", "sframe-lint"}, {"version", SFRAME_UNWIND_VERSION}};
    for (const Rule* rule : all_rules()) {
        driver["rules"].push_back(sarif_rule(*rule));
    }
    Json run;
    run["tool"]["driver"] = std::move(driver);
    run["invocations"].push_back(sarif_invocation(report));
    run["results"] = sarif_results(report);
    Json root = {{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                 {"version", "2.1.0"}};
    root["runs"].push_back(std::move(run));
    return root.dump(indent) + '\n';
}

}  // namespace sframe::lint
