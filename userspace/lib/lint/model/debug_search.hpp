// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "elf/debug_file.hpp"

namespace sframe::lint {

// Where a separate debug file is looked for, besides the usual places.
struct DebugSearch {
    std::vector<std::string> directories{};
    Roots roots{};
    std::string installed_path{};  // of a package's member, for whose debug file it is
};

}  // namespace sframe::lint
