// SPDX-License-Identifier: GPL-2.0-or-later
// Which findings count.
#pragma once

#include <stdexcept>

#include "lint/checks/check.hpp"

namespace sframe::lint {

// A mistake on the command line or in the configuration.
class UsageError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

// Each field is a glob. An empty path or symbol matches anything.
struct Waiver {
    std::string rule;
    std::string path;
    std::string symbol;
    std::string reason;
    bool excludes_from_coverage = false;
    int line = 0;
};

struct Policy {
    std::string config_path;
    std::vector<std::string> select{"*"};
    std::vector<std::string> ignore;
    std::optional<Severity> fail_on = Severity::error;
    std::optional<double> min_coverage;
    std::optional<std::uint64_t> max_frame_size;
    bool check_code = true;
    std::vector<Waiver> waivers;
    std::vector<std::string> exclude;
    std::vector<std::string> debug_directories;
    std::string baseline;  // its path, or empty
};

// A name such as "operator[]" matches itself, though as a glob it would not.
bool matches(const std::string& pattern, const std::string& text);

// These throw UsageError for a value that means nothing.
std::vector<const LintRule*> match_rules(const std::string& pattern);
std::optional<Severity> parse_fail_on(std::string_view name);
double checked_percentage(double value);
double parse_percentage(std::string_view text);
std::uint64_t parse_frame_size(std::string_view text);
Options options_for(const Policy& policy);

// Those that are not selected, and those that lack the limit or the check that they need.
std::set<const LintRule*> idle_rules(const Policy& policy);

bool is_excluded(const Policy& policy, const Project& project, const std::string& path);
bool is_excluded_member(const Policy& policy, const std::string& installed_path);

// Reads a TOML configuration. Throws UsageError, which names the file and the line.
Policy parse_config(std::string_view text, const std::string& path);

}  // namespace sframe::lint
