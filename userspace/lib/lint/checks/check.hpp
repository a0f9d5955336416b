// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <functional>
#include <set>

#include "base/file.hpp"
#include "lint/model/debug_search.hpp"
#include "lint/model/report.hpp"

namespace sframe::lint {

struct Options {
    std::set<const LintRule*> disabled;
    std::optional<double> min_coverage;
    std::optional<std::uint64_t> max_frame_size;
    bool check_code = true;  // compare each function with its instructions
    DebugSearch debug_search{};
    // Whether a waiver takes an uncovered function of this file out of the coverage figure.
    std::function<bool(const Location&)> is_out_of_coverage{};
    unsigned threads = 1;  // that one file may keep busy
};

// Checks one ELF file. Trouble with the file is reported as Status::failed, not thrown.
FileReport check_file(const File& file, const Options& options, Origin origin = Origin::named);

// For what lies among libraries and holds no code, such as a linker script.
FileReport skip_stand_in(const std::string& what, const Options& options);

// For the members of one archive.
void check_archive(std::span<FileReport> members, const Options& options);

// Fails a file that has less coverage than it had.
void check_lost_coverage(FileReport& report, const Coverage& before);

}  // namespace sframe::lint
