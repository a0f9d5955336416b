// SPDX-License-Identifier: GPL-2.0-or-later
// SARIF 2.1.0, for code-scanning services.
#include <zlib.h>

#include <algorithm>
#include <cctype>
#include <map>

#include <fmt/core.h>
#include <sframe/version.h>
#include <nlohmann/json.hpp>

#include "base/escape.hpp"
#include "base/human.hpp"
#include "lint/checks/catalog.hpp"
#include "lint/model/package_name.hpp"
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

// A binary has no lines, but GitHub takes no result without one.
Json sarif_place(const std::string& path, int line = 1) {
    Json physical = sarif_artifact(path);
    physical["region"]["startLine"] = line;
    return {{"physicalLocation", physical}};
}

class ResultWriter {
public:
    ResultWriter(const Report& report, const FileReport& file)
        : report_(report),
          file_(file),
          path_(report.project.path_of(file.path)),
          name_(file.distinct_name(path_)) {}

    Json write(const Finding& finding) {
        const auto& location = finding.location;
        // Code-scanning services show the first location, so the source line goes there.
        Json place = sarif_place(path_);
        if (location && location->source.line > 0 && &file_ == &report_.config) {
            place = sarif_place(path_, location->source.line);
        } else if (location && location->source.line > 0) {
            place = sarif_place(report_.project.path_of(location->source), location->source.line);
        } else if (location) {
            place["physicalLocation"]["address"]["absoluteAddress"] = location->address;
        }
        std::string text = name_;
        if (location && !location->symbol.empty()) {
            text += ": " + location->label();
            place["logicalLocations"].push_back(
                {{"fullyQualifiedName", printable(demangle(location->symbol))},
                 {"decoratedName", printable(location->symbol)},
                 {"kind", "function"}});
        }
        text += ": " + finding.message + ".";
        text += finding.advice ? " " + *finding.advice : "";
        return {{"ruleId", finding.rule->id},
                {"ruleIndex", std::ranges::find(all_rules(), finding.rule) - all_rules().begin()},
                {"level", severity_name(finding.rule->severity)},
                {"message", sarif_message(text)},
                {"analysisTarget", sarif_artifact(path_)["artifactLocation"]},
                {"locations", Json::array({place})},
                {"partialFingerprints", {{"primaryLocationLineHash", fingerprint(finding)}}},
                {"suppressions", Json::array()}};
    }

private:
    // It has no address or line in it, so an alert outlives a rebuild. GitHub reads only this key.
    std::string fingerprint(const Finding& finding) {
        const std::string key = fmt::format("{}\n{}\n{}", finding.rule->id, without_versions(name_),
                                            finding.stable_symbol());
        const Bytes bytes = as_bytes(key);
        return fmt::format("{:08x}{:08x}:{}", crc32_z(0, bytes.data(), bytes.size()),
                           adler32_z(1, bytes.data(), bytes.size()), ++seen_[key]);
    }

    const Report& report_;
    const FileReport& file_;
    const std::string path_;
    const std::string name_;
    std::map<std::string, unsigned> seen_;
};

// GitHub ignores suppressions, and would open an alert for each.
Json sarif_results(const Report& report, bool include_waived) {
    Json results = Json::array();
    for (const FileReport* file : report.subjects()) {
        ResultWriter writer(report, *file);
        const auto add_suppressed = [&](const Finding& finding, const std::string& reason) {
            Json suppression = {{"kind", "external"}};
            if (!reason.empty()) {
                suppression["justification"] = printable(reason);
            }
            results.push_back(writer.write(finding));
            results.back()["suppressions"].push_back(suppression);
        };
        for (const Finding& finding : file->findings) {
            results.push_back(writer.write(finding));
        }
        if (include_waived) {
            for (const Finding& finding : file->waived) {
                add_suppressed(finding, finding.waiver_reason);
            }
            for (const Finding& finding : file->baselined) {
                add_suppressed(finding, "in the baseline");
            }
        }
    }
    return results;
}

Json sarif_invocation(const Report& report) {
    Json failures = Json::array();
    for (const FileReport& file : report.files) {
        const bool is_refused = file.fix_was(FixReport::Outcome::refused);
        if (file.status == Status::failed || is_refused) {
            const std::string path = report.project.path_of(file.path);
            const std::string& why = is_refused ? file.fix->reason : file.failure;
            failures.push_back({{"level", "error"},
                                {"message", sarif_message(file.distinct_name(path) + ": " + why)},
                                {"locations", Json::array({sarif_place(path)})}});
        }
    }
    return {{"executionSuccessful", failures.empty()},
            {"exitCode", report.exit_status()},
            {"toolExecutionNotifications", failures}};
}

}  // namespace

std::string format_sarif(const Report& report, bool include_waived) {
    Json driver = {{"name", "sframe-lint"}, {"version", SFRAME_UNWIND_VERSION}};
    for (const LintRule* rule : all_rules()) {
        driver["rules"].push_back(sarif_rule(*rule));
    }
    Json run;
    run["tool"]["driver"] = std::move(driver);
    run["invocations"].push_back(sarif_invocation(report));
    run["results"] = sarif_results(report, include_waived);
    Json root = {{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                 {"version", "2.1.0"}};
    root["runs"].push_back(std::move(run));
    return root.dump(json_indent) + '\n';
}

}  // namespace sframe::lint
