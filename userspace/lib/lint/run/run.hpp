// SPDX-License-Identifier: GPL-2.0-or-later
// From paths to a report.
#pragma once

#include <functional>

#include "lint/run/repair.hpp"

namespace sframe::lint {

struct RunOptions {
    unsigned jobs = 1;
    std::optional<FixOptions> fix{};
    // Called by one thread at a time.
    std::function<void(std::string_view activity, std::size_t done, std::size_t total)> progress{};
};

// Reports come in the order of the paths, and by name within a directory, whatever `jobs` is.
Report lint_paths(const std::vector<std::string>& paths, const Policy& policy,
                  const RunOptions& run = {});

}  // namespace sframe::lint
