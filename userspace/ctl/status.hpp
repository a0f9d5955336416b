// SPDX-License-Identifier: GPL-2.0-or-later
// What `sframectl status` shows.
#pragma once

#include <string>
#include <vector>

#include "supply/device.hpp"

namespace sframe::ctl {

struct Status {
    sframe_status module{};
    std::vector<sframe_file_info> files;
};

// Whether the file has a table of its own that the module would not or could not load.
bool own_table_refused(const sframe_file_info& file);

// The stacks that the file cut short since it last got a table, or all if it has none.
std::uint64_t cut_with_present_table(const sframe_file_info& file);

// The walks that ended in some way that this build has no name for.
std::uint64_t unknown_ends(const sframe_status& module);

std::string status_text(const Status& status);
std::string status_json(const Status& status);

}  // namespace sframe::ctl
