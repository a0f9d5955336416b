// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/run/baseline.hpp"

#include <utility>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/escape.hpp"

namespace sframe::lint {
namespace {

constexpr int baseline_format = 1;
constexpr int baseline_indent = 2;

std::string name_in_baseline(const Report& report, const FileReport& file) {
    return printable(file.distinct_name(report.project.path_of(file.path)));
}

std::uint64_t whole_number(const nlohmann::json& object, const char* key) {
    if (!object.at(key).is_number_unsigned()) {
        throw UsageError(fmt::format("{} must be a whole number", key));
    }
    return object.at(key);
}

const nlohmann::json::array_t& array_at(const nlohmann::json& object, const char* key) {
    return object.at(key).get_ref<const nlohmann::json::array_t&>();
}

}  // namespace

Baseline::RuleAndSymbol Baseline::key_of(const Finding& finding) {
    return {std::string(finding.rule->id), printable(finding.stable_symbol())};
}

Baseline::Baseline(std::string_view text, const std::string& path) try {
    const nlohmann::json root = nlohmann::json::parse(text);
    if (const std::uint64_t format = whole_number(root, "baseline"); format != baseline_format) {
        throw UsageError(fmt::format("its format is {}, which needs a later sframe-lint", format));
    }
    for (const nlohmann::json& file : array_at(root, "files")) {
        Entry& entry = files_[file.at("path")];
        if (file.contains("code_bytes")) {
            entry.coverage = {whole_number(file, "covered_bytes"),
                              whole_number(file, "code_bytes")};
            if (entry.coverage->covered_bytes > entry.coverage->code_bytes) {
                throw UsageError("covered_bytes must not be more than code_bytes");
            }
        }
        for (const nlohmann::json& finding : array_at(file, "findings")) {
            const std::string rule = finding.at("rule");
            entry.counts[{rule, finding.value("symbol", "")}] += whole_number(finding, "count");
        }
    }
} catch (const std::exception& error) {
    throw UsageError(
        fmt::format("{}: is not a baseline that --write-baseline wrote: {}", path, error.what()));
}

// Sorted, and with no addresses or messages, so that it changes only when the findings do.
std::string Baseline::text_for(const Report& report) {
    std::map<std::string, const FileReport*> files;
    for (const FileReport& file : report.files) {
        if (file.coverage || !file.findings.empty()) {
            files.emplace(name_in_baseline(report, file), &file);
        }
    }
    using Json = nlohmann::ordered_json;
    Json root = {{"baseline", baseline_format}, {"files", Json::array()}};
    for (const auto& [name, file] : files) {
        Json entry = {{"path", name}};
        if (file->coverage) {
            entry["covered_bytes"] = file->coverage->covered_bytes;
            entry["code_bytes"] = file->coverage->code_bytes;
        }
        std::map<RuleAndSymbol, std::uint64_t> counts;
        for (const Finding& finding : file->findings) {
            ++counts[key_of(finding)];
        }
        entry["findings"] = Json::array();
        for (const auto& [key, count] : counts) {
            entry["findings"].push_back(
                {{"rule", key.first}, {"symbol", key.second}, {"count", count}});
        }
        root["files"].push_back(std::move(entry));
    }
    return root.dump(baseline_indent) + '\n';
}

void Baseline::apply(Report& report) const {
    for (FileReport& file : report.files) {
        const auto found = files_.find(name_in_baseline(report, file));
        if (found == files_.end()) {
            continue;
        }
        Entry left = found->second;
        for (Finding& finding : std::exchange(file.findings, {})) {
            std::uint64_t& count = left.counts[key_of(finding)];
            (count != 0 ? file.baselined : file.findings).push_back(std::move(finding));
            count -= count != 0;
        }
        if (left.coverage) {
            check_lost_coverage(file, *left.coverage);
        }
    }
}

}  // namespace sframe::lint
