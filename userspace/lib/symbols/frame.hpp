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
    bool is_unnamed = false;  // then `function` is made of its file's name and an offset
};

// Callers come before what they call.
using Frames = std::vector<Frame>;

// Reports are made by recursion, and a file can claim to inline without end.
inline constexpr std::size_t max_frames_at_one_place = 64;

}  // namespace sframe::symbols
