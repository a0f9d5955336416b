// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the files that a loader would map along with some named ones. None of them is run.
#pragma once

#include "base/file.hpp"
#include "supply/supply.hpp"

namespace sframe::supply {

using FileVisitor = std::function<void(const File&)>;

// Calls `visit` once for each file, the named ones first. `report` gets each file that is missing
// or unusable, and each std::runtime_error that `visit` throws.
void visit_with_needs(const std::vector<std::string>& paths, std::string_view ld_library_path,
                      const FileVisitor& visit, const Reporter& report);

}  // namespace sframe::supply
