// SPDX-License-Identifier: GPL-2.0-or-later
// What `sframectl status` shows.
#pragma once

#include <string>
#include <vector>

#include "core/stack_counts.hpp"
#include "supply/device.hpp"

namespace sframe::ctl {

struct Status {
    sframe_status module{};
    std::vector<sframe_file_info> files;
    std::optional<double> seconds;  // what the counters cover, if not all since insmod
};

// `after`, with only what its counters have gained since `before`.
Status since(const Status& before, Status after, double seconds);

StackCounts stack_counts(const sframe_status& module);
// Those that the file spoilt since it last got a table, or all if it has none.
StackCounts spoilt_with_present_table(const sframe_file_info& file);

// Whether the file has a table of its own that the module would not or could not load.
bool own_table_refused(const sframe_file_info& file);

std::uint64_t total_given_up(const sframe_status& module);
// For an sframe_given_up.
CodeName given_up_name(std::size_t cause);

std::string status_text(const Status& status);
std::string status_json(const Status& status);
// Anyone can read such a file, so by default it names no program.
std::string status_prometheus(const Status& status, bool with_paths = false);
std::string status_prometheus_without_module();

}  // namespace sframe::ctl
