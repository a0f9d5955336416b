// SPDX-License-Identifier: GPL-2.0-or-later
// From paths to a report.
#pragma once

#include <functional>

#include "lint/run/policy.hpp"

namespace sframe::lint {

// Called by one thread at a time.
using Progress = std::function<void(std::size_t done, std::size_t total)>;

// Reports come in the order of the paths, and by name within a directory, whatever `jobs` is.
Report lint_paths(const std::vector<std::string>& paths, const Policy& policy, unsigned jobs,
                  const Progress& progress = {});

// Calls `visit` for an ELF file, or for each ELF member of an archive, with the member's name.
// Throws FileError if the file cannot be read, or if it was named and holds no ELF.
void for_each_elf(const std::string& path, Origin origin,
                  const std::function<void(const File&, const std::string&)>& visit);

}  // namespace sframe::lint
