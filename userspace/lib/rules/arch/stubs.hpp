// SPDX-License-Identifier: GPL-2.0-or-later
// Rules from the instructions of toolchain code that often has no CFI. Code with an instruction
// that is not known gets no rule.
#pragma once

#include "rules/rule_map.hpp"

namespace sframe {

// Padding never runs. A table is smaller if padding has the rule before it, but no rule is wrong
// there.
enum class Padding { uncovered, covered };

struct StubReader {
    // For a file whose section headers do not say.
    bool (*looks_like_plt)(Bytes code);
    RuleMap (*read_plt)(Bytes code, std::uint64_t address, Padding padding);
    // For _init and _fini.
    RuleMap (*read_function)(Bytes code, std::uint64_t address, Padding padding);
    // Whether it begins as only code that nothing has called does.
    bool (*looks_like_entry)(Bytes code);
};

extern const StubReader x86_64_stubs;

// Null if the architecture's instructions are not known.
inline const StubReader* stub_reader(const Arch& arch) {
    return &arch == &x86_64() ? &x86_64_stubs : nullptr;
}

}  // namespace sframe
