// SPDX-License-Identifier: GPL-2.0-or-later
// Gives a linked file the table that it should have had.
#pragma once

#include "fix/rewrite.hpp"
#include "gen/generate.hpp"

namespace sframe::fix {

struct Repair {
    gen::Table table;
    std::string_view defect;         // of the file's own table: "missing", "wrong" and so on
    std::optional<Rewrite> rewrite;  // nothing if there is no defect
};

// The extended dialect gives an unloaded table, and the others a loadable one. Throws FileError.
Repair plan_repair(const ElfFile& elf, gen::Dialect dialect);

}  // namespace sframe::fix
