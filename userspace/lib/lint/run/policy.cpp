// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/run/policy.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include <fmt/core.h>

#include "base/human.hpp"
#include "lint/checks/catalog.hpp"
#include "lint/checks/waiver.hpp"

namespace sframe::lint {
namespace {

// A name such as "operator[]" matches itself, though as a glob it would not.
bool matches(const std::string& pattern, const std::string& text) {
    return pattern == text || fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

// A relative pattern can match from any directory on, so that it holds wherever the build is.
bool matches_path(const std::string& pattern, const std::string& path) {
    namespace fs = std::filesystem;
    const std::string wanted = fs::path(pattern).lexically_normal();
    const std::string actual = fs::absolute(path).lexically_normal();
    return matches(pattern, path) || matches(wanted, actual) || matches("*/" + wanted, actual) ||
           actual.ends_with("/" + wanted);
}

bool covers_file(const Waiver& waiver, const FileReport& file) {
    return waiver.path.empty() || matches_path(waiver.path, file.path) ||
           matches_path(waiver.path, file.name());
}

bool covers_symbol(const Waiver& waiver, const std::string& symbol) {
    return waiver.symbol.empty() || matches(waiver.symbol, symbol) ||
           matches(waiver.symbol, demangle(symbol));
}

bool covers_finding(const Waiver& waiver, const Finding& finding) {
    return matches(waiver.rule, std::string(finding.rule->id)) &&
           (finding.location ? covers_symbol(waiver, finding.location->symbol)
                             : waiver.symbol.empty());
}

void waive(const std::vector<Waiver>& waivers, FileReport& file, std::set<const Waiver*>& used) {
    std::vector<const Waiver*> relevant;
    for (const Waiver& waiver : waivers) {
        if (!file.findings.empty() && covers_file(waiver, file)) {
            relevant.push_back(&waiver);
        }
    }
    if (relevant.empty()) {
        return;
    }
    for (Finding& finding : std::exchange(file.findings, {})) {
        bool waived = false;
        for (const Waiver* waiver : relevant) {
            if (covers_finding(*waiver, finding)) {
                used.insert(waiver);
                finding.waiver_reason = waiver->reason;
                waived = true;
            }
        }
        (waived ? file.waived : file.findings).push_back(std::move(finding));
    }
}

}  // namespace

std::vector<const LintRule*> match_rules(const std::string& pattern) {
    std::vector<const LintRule*> rules;
    for (const LintRule* rule : all_rules()) {
        if (matches(pattern, std::string(rule->id))) {
            rules.push_back(rule);
        }
    }
    if (rules.empty()) {
        throw UsageError(fmt::format("unknown rule \"{}\"; --list-rules shows the ids", pattern));
    }
    return rules;
}

std::optional<Severity> parse_fail_on(std::string_view name) {
    for (const Severity severity : {Severity::error, Severity::warning, Severity::note}) {
        if (name == severity_name(severity)) {
            return severity;
        }
    }
    if (name != "never") {
        throw UsageError(
            fmt::format("fail-on must be error, warning, note or never, not \"{}\"", name));
    }
    return std::nullopt;
}

double checked_percentage(double value) {
    constexpr double whole = 100;
    // Read as it stands, a fraction would let nearly anything pass.
    if (value > 0 && value < 1) {
        throw UsageError(
            fmt::format("min-coverage is a percentage, from 0 to 100; for {0:g}% write "
                        "{0:g}, not {1}",
                        value * whole, value));
    }
    if (value >= 0 && value <= whole) {
        return value;
    }
    throw UsageError(fmt::format("min-coverage must be from 0 to 100, not {}", value));
}

Options options_for(const Policy& policy) {
    Options options{{all_rules().begin(), all_rules().end()},
                    policy.min_coverage,
                    policy.max_frame_size,
                    policy.check_code,
                    policy.debug_directories};
    for (const std::string& pattern : policy.select) {
        for (const LintRule* rule : match_rules(pattern)) {
            options.disabled.erase(rule);
        }
    }
    for (const std::string& pattern : policy.ignore) {
        for (const LintRule* rule : match_rules(pattern)) {
            options.disabled.insert(rule);
        }
    }
    if (options.disabled.size() == all_rules().size()) {
        throw UsageError("select and ignore leave no rule to check");
    }
    return options;
}

// Folders above the project take no part, or "test*" would exclude all that /home/tester has.
bool is_excluded(const Policy& policy, const Project& project, const std::string& path) {
    return std::ranges::any_of(policy.exclude, [&](const std::string& pattern) {
        const std::string glob =
            (std::filesystem::path(pattern) / "").lexically_normal().parent_path();
        const std::string subject =
            glob.starts_with('/') ? std::filesystem::absolute(path).lexically_normal().string()
                                  : project.path_of(path);
        return matches(pattern, path) || matches(glob, subject) || matches("*/" + glob, subject) ||
               matches(glob + "/*", subject) || matches("*/" + glob + "/*", subject);
    });
}

std::function<bool(const Location&)> coverage_waivers(const Policy& policy,
                                                      const FileReport& file) {
    std::vector<const Waiver*> relevant;
    for (const Waiver& waiver : policy.waivers) {
        if (waiver.excludes_from_coverage && covers_file(waiver, file)) {
            relevant.push_back(&waiver);
        }
    }
    if (relevant.empty()) {
        return {};
    }
    return [relevant](const Location& location) {
        return std::ranges::any_of(relevant, [&](const Waiver* waiver) {
            return covers_symbol(*waiver, location.symbol);
        });
    };
}

void apply_waivers(const Policy& policy, Report& report) {
    std::set<const Waiver*> used;
    for (FileReport& file : report.files) {
        waive(policy.waivers, file, used);
    }
    const std::set<const LintRule*> disabled = options_for(policy).disabled;
    const auto is_enabled = [&](const LintRule* rule) { return !disabled.contains(rule); };
    report.config.path = policy.config_path;
    for (const Waiver& waiver : policy.waivers) {
        // A rule that did not run says nothing about its waivers.
        if (!used.contains(&waiver) && is_enabled(&unused_waiver) &&
            std::ranges::any_of(match_rules(waiver.rule), is_enabled)) {
            report.config.findings.push_back(report_unused_waiver(
                waiver.rule, waiver.symbol, waiver.path, {policy.config_path, waiver.line}));
        }
    }
}

}  // namespace sframe::lint
