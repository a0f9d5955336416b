// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "lint/run/baseline.hpp"
#include "lint/run/run.hpp"

namespace sframe::lint {

enum class Action { print, lint, dump, look_up, list_rules, explain };

struct Arguments {
    Action action = Action::lint;
    std::string text;  // for Action::print: the help or the version
    std::vector<std::string> paths;
    std::vector<std::string> lists;  // files from which some of the paths came
    std::vector<std::uint64_t> addresses;
    std::string rule;
    Policy policy;  // the configuration file's, with the flags applied
    std::optional<Baseline> baseline;
    std::string new_baseline;  // where to write one, or empty
    bool prunes_baseline = false;
    std::string format = "text";
    std::string output;  // empty for standard output
    std::string color = "auto";
    bool quiet = false;
    bool verbose = false;
    bool include_waived = false;
    RunOptions run;
};

// Throws UsageError, or FileError for a configuration file that cannot be read.
Arguments parse_arguments(int argc, const char* const* argv);

}  // namespace sframe::lint
