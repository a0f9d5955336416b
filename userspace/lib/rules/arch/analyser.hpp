// SPDX-License-Identifier: GPL-2.0-or-later
// Rules from machine code. It needs no symbols, section headers or relocations, takes time and
// memory in proportion to the code, and gives no rule where it cannot be sure.
#pragma once

#include <optional>

#include "elf/go_table.hpp"
#include "rules/rule_map.hpp"

namespace sframe {

struct Analysis {
    std::span<const Region> parts;  // the code to read: sorted, with no overlap
    // Whether an address lies in the file's code. Bytes that decode as a jump elsewhere are data.
    std::function<bool(std::uint64_t)> is_code;
    const RuleMap& known;  // what other sources say
    std::optional<std::uint64_t> entry_point;
};

struct Analyser {
    // For parts that have no known rule.
    RuleMap (*derive)(const Analysis& analysis);
    // For parts that are functions with known rules. Gives a rule only where the code contradicts
    // the known one beyond doubt.
    RuleMap (*correct)(const Analysis& analysis);
    // Whether one function shows a common mistake in its rules, and so is worth correct(). This
    // decodes next to nothing, so it is quick, and can be wrong in saying yes.
    bool (*looks_wrong)(Region function, const RuleMap& rules, std::size_t first_span);
    // Whether the end of a function, from the start of any instruction on, runs into what follows.
    bool (*runs_on)(Bytes end_of_function);
    // For a file whose section headers do not say.
    bool (*looks_like_plt)(Bytes code);
    // Whether a function is where a coroutine's first function returns to.
    bool (*is_coroutine_base)(Bytes function, const sframe_rule& first_rule);
    // Go's table gives only SP, and the instructions give the rest. No function starts at 0.
    RuleMap (*go_rules)(const ElfFile& elf, std::span<const GoFunction> functions);
};

extern const Analyser x86_64_analyser;
extern const Analyser arm64_analyser;

// Null if the architecture's instructions are not known.
inline const Analyser* analyser_for(const Arch& arch) {
    if (&arch == &x86_64()) {
        return &x86_64_analyser;
    }
    return &arch == &arm64(false) ? &arm64_analyser : nullptr;
}

}  // namespace sframe
