// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <string>
#include <vector>

namespace sframe::lint {

// Puts the paths that it lists in the place of each "@FILE", and of "-" for standard input. Returns
// the lists' own paths. Throws FileError.
std::vector<std::string> expand_lists(std::vector<std::string>& paths);

}  // namespace sframe::lint
