// SPDX-License-Identifier: GPL-2.0-or-later
// --fix, for one input.
#pragma once

#include "lint/run/inputs.hpp"

namespace sframe::lint {

struct FixOptions {
    gen::Dialect dialect = gen::Dialect::standard;
    bool list_all = false;  // of what the table lacks
};

// Nothing if --fix is not for such a file, and the check will say what there is to say.
std::optional<FixReport> repair(const Input& input, const FixOptions& options);

}  // namespace sframe::lint
