// SPDX-License-Identifier: GPL-2.0-or-later
// Generates tables and hands them to the module. The calling process never parses a file: it
// runs a confined copy of itself, so its main() must begin with become_child_if_asked().
#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "supply/device.hpp"

namespace sframe::supply {

// Returns at once, unless this process was started as a confined child. Then it never does.
void become_child_if_asked(int argc, char** argv);

// Throws if no confined child can be run here, which would make every file fail.
void check_confinement();

enum class Result {
    supplied,
    supplied_before,
    own_table_kept,
    no_unwind_data,
    failed,
};

// What became of one file. Both texts are untrusted.
struct Outcome {
    std::string path;
    Result result = Result::failed;
    std::string detail;
};

using Reporter = std::function<void(const Outcome&)>;

// Supplies tables for these files, their interpreters, the libraries they need, and the vDSO.
// All are in force when it returns. It works whether or not a daemon is attached.
void add(const Device& device, const std::vector<std::string>& paths, const Reporter& report);

enum class Role { serving, standing_by };

// Makes tables for pending files until `stop` is requested. While another process does that, it
// stands by, and takes over when that one ends. Both callbacks are called on this thread only.
// Children are waited for by id, so the rest of the process must not wait for "any child".
void serve(const std::stop_token& stop, const Reporter& report,
           const std::function<void(Role)>& on_role);

}  // namespace sframe::supply
