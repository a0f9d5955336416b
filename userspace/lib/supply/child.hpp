// SPDX-License-Identifier: GPL-2.0-or-later
// The work that a confined child does, as its parent sees it.
#pragma once

#include <sframe/jit.h>

#include <cstdint>
#include <memory>
#include <string>

#include "elf/dynamic.hpp"
#include "supply/spawn.hpp"

namespace sframe::supply {

struct GeneratedTable {
    std::uint64_t address = 0;
    std::uint64_t functions = 0;
    bool own_table_is_enough = false;
    std::uint64_t digest = 0;
    sframe_runtime runtime{};
    std::string section;
};

// `file` is an open file, or a stand-in from the module. These throw ChildError.
std::unique_ptr<Child> start_generating(int file, std::uint64_t working_memory);
GeneratedTable table_from(std::string reply);
GeneratedTable generate_in_child(int file);
DynamicInfo read_dynamic_in_child(int file);
// The offsets at which a function starts or ends, in order. Code with no CFI has none inside it.
std::vector<std::uint64_t> find_bounds_in_child(int file);

}  // namespace sframe::supply
