// SPDX-License-Identifier: GPL-2.0-or-later
// SARIF 2.1.0, for code-scanning services.
#include <algorithm>
#include <cctype>

#include <fmt/core.h>
#include <sframe/version.h>
#include <nlohmann/json.hpp>

#include "base/escape.hpp"
#include "base/human.hpp"
#include "lint/checks/catalog.hpp"
#include "lint/output/output.hpp"

namespace sframe::lint {
namespace {

using Json = nlohmann::ordered_json;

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

Json sarif_rule(const LintRule& rule) {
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
            if (!finding.waiver_reason.empty()) {
                suppression["justification"] = printable(finding.waiver_reason);
            }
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

std::string format_sarif(const Report& report) {
    Json driver = {{"name", "sframe-lint"}, {"version", SFRAME_UNWIND_VERSION}};
    for (const LintRule* rule : all_rules()) {
        driver["rules"].push_back(sarif_rule(*rule));
    }
    Json run;
    run["tool"]["driver"] = std::move(driver);
    run["invocations"].push_back(sarif_invocation(report));
    run["results"] = sarif_results(report);
    Json root = {{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                 {"version", "2.1.0"}};
    root["runs"].push_back(std::move(run));
    return root.dump(json_indent) + '\n';
}

}  // namespace sframe::lint
