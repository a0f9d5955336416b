// SPDX-License-Identifier: GPL-2.0-or-later
// The subcommands. Each returns an exit status; main() reports an exception and exits with 2.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sframe::ctl {

inline constexpr int exit_ok = 0;
inline constexpr int exit_partial = 1;
inline constexpr int exit_trouble = 2;

// One line on standard error, after the program's name. Any bytes are safe.
void complain(std::string_view message);

struct GenOptions {
    std::string input;
    std::optional<std::string> output;
    bool verbose = false;
};

struct StatusOptions {
    std::string format = "text";
    std::string output;
    bool with_paths = false;
    bool wait = false;
    double timeout = 60;
    double seconds = 0;  // 0: all since insmod
    std::vector<std::string> command;
};

int run_status(const StatusOptions& options);
int run_gen(const GenOptions& options);
int run_add(const std::vector<std::string>& paths);
int run_serve(bool verbose);
int run_doctor(bool with_report);

}  // namespace sframe::ctl
