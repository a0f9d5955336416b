// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/run/policy.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <utility>

#include <fmt/core.h>

#include "lint/checks/catalog.hpp"

namespace sframe::lint {
namespace {

bool matches_any_folder(const std::string& glob, const std::string& path) {
    return matches(glob, path) || matches("*/" + glob, path) || matches(glob + "/*", path) ||
           matches("*/" + glob + "/*", path);
}

std::string normal_glob(const std::string& pattern) {
    return (std::filesystem::path(pattern) / "").lexically_normal().parent_path();
}

std::string_view trimmed(std::string_view text) {
    text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
    return text.substr(0, text.find_last_not_of(' ') + 1);
}

// A number, and the unit that follows it, in lower case. The number is NaN if there is none.
std::pair<double, std::string> number_and_unit(std::string_view text) {
    text = trimmed(text);
    double number = NAN;
    const char* end =
        std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed)
            .ptr;
    std::string unit(trimmed(text.substr(end - text.data())));
    std::ranges::transform(unit, unit.begin(),
                           [](unsigned char letter) { return std::tolower(letter); });
    return {number, unit};
}

}  // namespace

bool matches(const std::string& pattern, const std::string& text) {
    return pattern == text || fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

std::vector<const LintRule*> match_rules(const std::string& pattern) {
    if (const LintRule* rule = find_rule(pattern)) {
        return {rule};
    }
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

double parse_percentage(std::string_view text) {
    const auto [number, unit] = number_and_unit(text);
    if (std::isnan(number) || (!unit.empty() && unit != "%")) {
        throw UsageError(fmt::format(
            "min-coverage needs a number from 0 to 100, such as 95 or 99.5%, not \"{}\"", text));
    }
    return unit == "%" && number > 0 && number < 1 ? number : checked_percentage(number);
}

std::uint64_t parse_frame_size(std::string_view text) {
    constexpr double kibi = 1024;
    constexpr double largest = 0x1p63;
    auto [bytes, unit] = number_and_unit(text);
    const std::size_t power = unit.empty() ? 0 : std::string_view("kmg").find(unit.front()) + 1;
    bytes *= std::pow(kibi, power);
    const std::string rest = unit.substr(power == 0 ? 0 : 1);
    const bool is_known = rest.empty() || rest == "b" || rest == (power == 0 ? "bytes" : "ib");
    // In some countries 4.096 is four thousand and ninety-six.
    const bool is_whole = power != 0 || text.find('.') == text.npos;
    if (is_known && is_whole && bytes >= 0 && bytes < largest) {
        return static_cast<std::uint64_t>(bytes);
    }
    throw UsageError(fmt::format(
        "max-frame-size needs a whole number of bytes, or a size such as 64K or 1MiB, not \"{}\"",
        text));
}

Options options_for(const Policy& policy) {
    Options options{{all_rules().begin(), all_rules().end()},
                    policy.min_coverage,
                    policy.max_frame_size,
                    policy.check_code,
                    {policy.debug_directories}};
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

std::set<const LintRule*> idle_rules(const Policy& policy) {
    std::set<const LintRule*> idle = options_for(policy).disabled;
    for (const auto& [pattern, runs] : {std::pair("contradicts-code", policy.check_code),
                                        {"low-coverage", policy.min_coverage.has_value()},
                                        {"frame-*", policy.max_frame_size.has_value()}}) {
        if (!runs) {
            std::ranges::copy(match_rules(pattern), std::inserter(idle, idle.end()));
        }
    }
    return idle;
}

// Folders above the project take no part, or "test*" would exclude all that /home/tester has.
bool is_excluded(const Policy& policy, const Project& project, const std::string& path) {
    return std::ranges::any_of(policy.exclude, [&](const std::string& pattern) {
        const std::string glob = normal_glob(pattern);
        const std::string subject =
            glob.starts_with('/') ? std::filesystem::absolute(path).lexically_normal().string()
                                  : project.path_of(path);
        return matches(pattern, path) || matches_any_folder(glob, subject);
    });
}

bool is_excluded_member(const Policy& policy, const std::string& installed_path) {
    return std::ranges::any_of(policy.exclude, [&](const std::string& pattern) {
        return matches_any_folder(normal_glob(pattern), installed_path);
    });
}

}  // namespace sframe::lint
