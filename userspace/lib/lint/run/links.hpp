// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the inputs that are names of one file.
#pragma once

#include "lint/run/inputs.hpp"

namespace sframe::lint {

// Its members are indexes of inputs, in their order.
struct SameFile {
    std::vector<std::size_t> links;    // one for each of its hard links that an input leads to
    std::vector<std::size_t> repeats;  // they lead to one of those again, as a symbolic link does
};

// Each input is in exactly one group.
std::vector<SameFile> group_by_file(const std::vector<Input>& inputs);

}  // namespace sframe::lint
