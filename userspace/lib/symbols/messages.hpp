// SPDX-License-Identifier: GPL-2.0-or-later
// Questions and names as the bytes that pass between the profiler and its reader.
#pragma once

#include "symbols/names.hpp"

namespace sframe::symbols {

std::string encode(const Question& question);
Question decode_question(std::string_view message);

std::string encode(const Names& names);
// The message is untrusted. Throws std::exception unless it has a place for each offset.
Names decode_names(std::string_view message, const Question& question);

}  // namespace sframe::symbols
