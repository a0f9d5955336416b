// SPDX-License-Identifier: GPL-2.0-or-later
// The module's own decoder and compiler, with C++ ownership.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include <sframe/uapi.h>

#include "base/bytes.hpp"

extern "C" {
#include "core/load.h"
}

namespace sframe {

struct FreeTable {
    void operator()(sframe_table* table) const { std::free(table); }
};
using TablePtr = std::unique_ptr<sframe_table, FreeTable>;

struct BadFunction {
    sframe_function function;
    sframe_refusal refusal;
};

// What the kernel makes of a table.
struct Verdict {
    TablePtr table;  // null if it is refused
    sframe_refusal refusal{};
    std::vector<BadFunction> bad_functions;
};

// Reads a whole ELF file as the module does. With SFRAME_ANY_ABI, AArch64 files load too.
Verdict load_table(Bytes file, std::uint32_t abi = SFRAME_ANY_ABI,
                   std::uint64_t max_bytes = SFRAME_DEFAULT_FILE_BYTES);

Verdict compile_table(const sframe_section& section, const sframe_code& code,
                      std::uint64_t max_bytes = SFRAME_DEFAULT_FILE_BYTES);

bool read_layout(Bytes file, std::uint32_t abi, sframe_layout& layout, sframe_refusal& refusal);

struct CodeName {
    std::string_view id;
    std::string_view text;
};

// They take plain numbers, since a newer module can report codes that this build lacks.
CodeName error_name(std::uint32_t error);
CodeName end_name(std::uint32_t end);

}  // namespace sframe
