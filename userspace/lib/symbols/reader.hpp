// SPDX-License-Identifier: GPL-2.0-or-later
// Reads names in a confined copy of this program, whose main() must therefore begin with
// become_reader_if_asked(). The child can open nothing: it asks its parent for each debug file.
#pragma once

#include "symbols/names.hpp"

namespace sframe::symbols {

// Returns at once, unless this process was started as a reader. Then it never does.
void become_reader_if_asked(int argc, char** argv);

// The child is given only ELF files from `roots`. Throws std::exception, with the cause.
Names read_names_in_child(const File& file, const Question& question, const Roots& roots);

}  // namespace sframe::symbols
