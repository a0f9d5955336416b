// SPDX-License-Identifier: GPL-2.0-or-later
// The report formats. In each of them, a name is only ever text.
#pragma once

#include "profile/call_tree.hpp"

namespace sframe::profile {

// Indented, busiest first, without the calls that have under 0.5% of the samples.
std::string tree_report(const CallTree& tree, unsigned samples_per_second);

// The top functions by self and by total time, each with its main callers.
std::string flat_report(const CallTree& tree, unsigned samples_per_second);

// "root;caller;leaf SAMPLES", for every stack.
std::string folded_report(const CallTree& tree);

// An SVG document that refers to nothing outside itself.
std::string flame_graph(const CallTree& tree, std::string_view title,
                        std::string_view unit = "sample");

// "function (inlined) file.c:12", with the parts that apply. Not yet escaped.
std::string describe(const CallTree& node);

double percent(std::uint64_t part, std::uint64_t whole);

}  // namespace sframe::profile
