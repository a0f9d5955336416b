// SPDX-License-Identifier: GPL-2.0-or-later
// What the profiler asks about one file, and what it is told.
#pragma once

#include <cstdint>
#include <map>

#include "elf/debug_file.hpp"
#include "symbols/frame.hpp"

namespace sframe::symbols {

struct Question {
    std::string path;
    bool is_jit_map = false;  // then the offsets are addresses
    std::vector<std::uint64_t> offsets;
};

struct Place {
    Frames frames;  // empty only where a JIT map has no name
    // As CodeFile has them.
    bool has_rule = false;
    bool is_signal_trampoline = false;
    bool precedes_planted_return = false;
};

struct Names {
    std::string build_id;  // in hex
    std::map<std::uint64_t, Place> places;
};

// This parses the file, so only a confined child calls it. Throws FileError.
Names read_names(const File& file, const Question& question, const Roots& roots);

}  // namespace sframe::symbols
