// SPDX-License-Identifier: GPL-2.0-or-later
// The TOML configuration file.
#include <algorithm>

#include <fmt/core.h>
#include <toml++/toml.h>

#include "lint/run/policy.hpp"

namespace sframe::lint {
namespace {

class ConfigReader {
public:
    Policy read(const toml::table& root) {
        Policy policy;
        for (const auto& [key, node] : root) {
            visit(key);
            if (key == "select") {
                policy.select = rule_list(node);
            } else if (key == "ignore") {
                policy.ignore = rule_list(node);
            } else if (key == "fail-on") {
                policy.fail_on = parse_fail_on(text(node));
            } else if (key == "min-coverage") {
                policy.min_coverage = percentage(node);
            } else if (key == "max-frame-size") {
                policy.max_frame_size = frame_size(node);
            } else if (key == "check-code") {
                require(node.is_boolean(), "true or false");
                policy.check_code = node.value_or(false);
            } else if (key == "exclude") {
                require(node.is_array(), "an array of paths or globs");
                for (const toml::node& element : *node.as_array()) {
                    policy.exclude.push_back(text(element));
                }
            } else if (key == "baseline") {
                policy.baseline = text(node);
            } else if (key == "waiver") {
                require(node.is_array_of_tables(), "written as [[waiver]]");
                for (const toml::node& entry : *node.as_array()) {
                    policy.waivers.push_back(waiver(*entry.as_table()));
                }
            } else {
                unknown_key(
                    "select, ignore, fail-on, min-coverage, max-frame-size, check-code, exclude, "
                    "baseline and waiver");
            }
        }
        return policy;
    }

    int line() const { return line_; }

private:
    void visit(const toml::key& key) {
        key_ = key.str();
        line_ = static_cast<int>(key.source().begin.line);
    }

    void require(bool condition, std::string_view expectation) const {
        if (!condition) {
            throw UsageError(fmt::format("{} must be {}", key_, expectation));
        }
    }

    [[noreturn]] void unknown_key(std::string_view known) const {
        throw UsageError(fmt::format("unknown key \"{}\"; the keys here are {}", key_, known));
    }

    std::string text(const toml::node& node) const {
        require(node.is_string() && !node.as_string()->get().empty(), "a string that is not empty");
        return node.as_string()->get();
    }

    double percentage(const toml::node& node) const {
        require(node.is_number() || node.is_string(), "a number");
        return node.is_string() ? parse_percentage(text(node))
                                : checked_percentage(node.value_or(-1.0));
    }

    std::uint64_t frame_size(const toml::node& node) const {
        if (node.is_string()) {
            return parse_frame_size(text(node));
        }
        require(node.is_integer() && node.as_integer()->get() >= 0,
                "a whole number of bytes, or a size such as \"64K\"");
        return node.as_integer()->get();
    }

    std::string rule(const toml::node& node) const {
        std::string pattern = text(node);
        match_rules(pattern);
        return pattern;
    }

    std::vector<std::string> rule_list(const toml::node& node) const {
        require(node.is_array(), "an array of rule ids");
        std::vector<std::string> patterns;
        for (const toml::node& element : *node.as_array()) {
            require(element.is_string(), "an array of rule ids");
            patterns.push_back(rule(element));
        }
        return patterns;
    }

    Waiver waiver(const toml::table& table) {
        Waiver result;
        for (const auto& [key, node] : table) {
            visit(key);
            if (key == "rule") {
                result.rule = rule(node);
            } else if (key == "path") {
                result.path = text(node);
            } else if (key == "symbol") {
                result.symbol = text(node);
            } else if (key == "reason") {
                require(node.is_string(), "a string");
                result.reason = node.as_string()->get();
            } else if (key == "exclude-from-coverage") {
                require(node.is_boolean(), "true or false");
                result.excludes_from_coverage = node.value_or(false);
            } else {
                unknown_key("rule, path, symbol, reason and exclude-from-coverage");
            }
        }
        line_ = result.line = static_cast<int>(table.source().begin.line);
        if (result.rule.empty()) {
            throw UsageError("a waiver needs a rule; write rule = \"*\" for every rule");
        }
        if (result.excludes_from_coverage &&
            std::ranges::count(match_rules(result.rule), "uncovered-function", &LintRule::id) ==
                0) {
            throw UsageError("exclude-from-coverage needs a waiver for uncovered-function");
        }
        return result;
    }

    std::string_view key_;
    int line_ = 0;
};

// Where the comment or string that starts at `at` ends.
std::size_t skip_text(std::string_view text, std::size_t at) {
    const char opener = text[at];
    if (opener == '#') {
        return text.find('\n', at);
    }
    const std::string triple(3, opener);
    const bool is_long = text.substr(at).starts_with(triple);
    const std::string_view closer = std::string_view(triple).substr(is_long ? 0 : 2);
    for (at += closer.size(); at < text.size(); ++at) {
        if (text.substr(at).starts_with(closer)) {
            return is_long ? text.find_first_not_of(opener, at) : at + 1;
        }
        at += opener == '"' && text[at] == '\\';
    }
    return at;
}

// toml++ recurses once for each part of a dotted key, with no limit. No key of ours has a dot.
void refuse_deep_keys(std::string_view text, const std::string& path) {
    constexpr int max_dots = 100;
    int dots = 0;
    for (std::size_t at = 0; (at = text.find_first_of("#\"'.", at)) != text.npos;) {
        if (text[at] != '.') {
            at = skip_text(text, at);
        } else if (++dots <= max_dots) {
            ++at;
        } else {
            throw UsageError(
                fmt::format("{}:{}: its keys have over {} dotted parts; no known key "
                            "has any",
                            path, 1 + std::ranges::count(text.substr(0, at), '\n'), max_dots));
        }
    }
}

// People leave the quotes off 95% and 64K, and the parser's message does not say so.
std::string_view hint_for_line(std::string_view text, std::size_t number) {
    for (; number > 1; --number) {
        text.remove_prefix(text.find('\n') + 1);
    }
    const bool has_unit = text.starts_with("min-coverage") || text.starts_with("max-frame-size");
    return has_unit ? R"(; a value with a unit needs quotes, as in "95%" or "64K")" : "";
}

}  // namespace

Policy parse_config(std::string_view text, const std::string& path) {
    refuse_deep_keys(text, path);
    ConfigReader reader;
    try {
        Policy policy = reader.read(toml::parse(text));
        policy.config_path = path;
        if (!policy.baseline.empty()) {
            policy.baseline = std::filesystem::path(path).parent_path() / policy.baseline;
        }
        return policy;
    } catch (const toml::parse_error& error) {
        throw UsageError(fmt::format("{}:{}: not valid UTF-8 TOML: {}{}", path,
                                     error.source().begin.line, error.description(),
                                     hint_for_line(text, error.source().begin.line)));
    } catch (const std::bad_alloc&) {
        throw FileError(path, "there is not enough memory to read this configuration");
    } catch (const UsageError& error) {
        throw UsageError(fmt::format("{}:{}: {}", path, reader.line(), error.what()));
    }
}

}  // namespace sframe::lint
