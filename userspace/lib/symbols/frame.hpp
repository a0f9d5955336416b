// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <string>
#include <vector>

#include "elf/die_index.hpp"

namespace sframe::symbols {

// Its texts are untrusted.
struct Frame {
    std::string function;
    SourceLine source = {};
    bool inlined = false;
};

// Callers come before what they call.
using Frames = std::vector<Frame>;

}  // namespace sframe::symbols
