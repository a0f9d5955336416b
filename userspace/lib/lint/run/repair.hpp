// SPDX-License-Identifier: GPL-2.0-or-later
// --fix, for one file.
#pragma once

#include "lint/run/inputs.hpp"

namespace sframe::lint {

struct FixOptions {
    gen::Dialect dialect = gen::Dialect::extended;  // see fix::plan_repair()
    bool dry_run = false;
    bool list_all = false;  // of what the table lacks
};

struct Repaired {
    // Nothing if --fix is not for such a file, and the check will say what there is to say.
    std::optional<FixReport> report{};
    std::optional<File> preview{};  // in a dry run, the file as it would become
};

// `paths` are the file's hard links, as far as they are among the inputs.
Repaired repair(const std::vector<std::string>& paths, Origin origin, const Policy& policy,
                const FixOptions& options);

}  // namespace sframe::lint
