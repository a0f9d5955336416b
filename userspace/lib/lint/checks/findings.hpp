// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "lint/checks/check.hpp"
#include "lint/checks/refusals.hpp"
#include "lint/model/tables.hpp"

namespace sframe::lint {

// Collects one file's findings. Names and lines are looked up only for rules that are enabled.
class Findings {
public:
    Findings(const Options& options, std::vector<Finding>& list) : options_(options), list_(list) {}

    // Each returns the finding, for the caller to add detail. It is valid until the next call.
    Finding& add(const LintRule& rule, std::string message);
    Finding& add_at(const LintRule& rule, std::string message, Binary& binary,
                    std::uint64_t address, std::uint64_t function);

    // A refusal by the core, of a table that lies `table_offset` bytes into the section.
    void add_refusal(const sframe_refusal& refusal, std::uint64_t table_offset = 0);
    void add_refusal(const sframe_refusal& refusal, std::uint64_t table_offset, Binary& binary,
                     const sframe_function& function);

    const Options& options() const { return options_; }
    bool is_enabled(const LintRule& rule) const { return !options_.disabled.contains(&rule); }

    // Whether the rule has fired, enabled or not.
    bool has(const LintRule& rule) const { return fired_.contains(&rule); }
    bool has_bad_functions() const { return !bad_functions_.empty(); }
    bool has_refusal_in(const sframe_function& function) const {
        return bad_functions_.contains(function.pos);
    }

private:
    const Options& options_;
    std::vector<Finding>& list_;
    std::set<const LintRule*> fired_;
    std::set<std::uint64_t> bad_functions_;
    Finding discarded_;
};

}  // namespace sframe::lint
