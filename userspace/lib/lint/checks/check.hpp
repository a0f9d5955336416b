// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <set>

#include "base/file.hpp"
#include "lint/model/report.hpp"

namespace sframe::lint {

struct Options {
    std::set<const LintRule*> disabled;
    std::optional<double> min_coverage;
    std::optional<std::uint64_t> max_frame_size;
    bool check_code = false;  // read the instructions of every function
};

// A file that the user named must be checkable; one that a search found may be skipped.
enum class Origin { named, found };

// Checks one ELF file. Trouble with the file is reported as Status::failed, not thrown.
FileReport check_file(const File& file, const Options& options, Origin origin = Origin::named);

}  // namespace sframe::lint
