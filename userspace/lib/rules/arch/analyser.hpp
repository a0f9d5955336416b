// SPDX-License-Identifier: GPL-2.0-or-later
// Rules from machine code. It needs no symbols, section headers or relocations, takes time and
// memory in proportion to the code, and gives no rule where it cannot be sure.
#pragma once

#include <optional>

#include "elf/go_table.hpp"
#include "rules/arch/step.hpp"
#include "rules/rule_map.hpp"

namespace sframe {

struct Analysis {
    std::span<const Region> parts;  // the code to read: sorted, with no overlap
    // Whether an address lies in the file's code. Bytes that decode as a jump elsewhere are data.
    std::function<bool(std::uint64_t)> is_code;
    const RuleMap& known;  // what other sources say
    std::optional<std::uint64_t> entry_point;
    // If `known` is for one function alone, this also has the rules of those around it.
    const RuleMap* surroundings = nullptr;
};

// One function, whose rules leave no gap.
struct KnownFunction {
    Region code;
    const RuleMap& rules;  // it can hold those of other functions too
    std::size_t first_span;
    bool is_linked;  // in an object file, a distance of zero stands for a symbol
};

// For code that is known by its purpose, which following its instructions does not show.
struct Planted {
    RuleMap rules;
    std::vector<Range> after_clone;  // a new thread runs these too
};

struct Correction : Range {
    sframe_rule rule;  // it can be withdrawn_rule()
    // The old rule is shown to be wrong. Otherwise it could only not be shown to be right, or no
    // directive could say what is.
    bool is_fault;
};

struct Analyser {
    const Arch& (*arch)();
    Step (*read_step)(Region code, std::uint64_t address, bool is_linked);
    // For parts that have no known rule.
    RuleMap (*derive)(const Analysis& analysis);
    Planted (*planted_rules)(const Analysis& analysis);
    // Follows a function's instructions, apart from what is planted. In order of address.
    std::vector<Correction> (*correct)(const KnownFunction& function, const RuleMap& planted);
    // For the call that starts the end of a throw: where, from the CFA, a copy of the function's
    // return address is. See landing.hpp.
    std::optional<std::int32_t> (*find_kept_return_address)(const KnownFunction& function,
                                                            std::uint64_t call);
    // A program's first instructions can be a stub that jumps to its real entry code.
    std::uint64_t (*skip_entry_stub)(Region entry);
    // How often code returns through a stack of its own, as Haskell's does.
    std::size_t (*count_foreign_returns)(Bytes code);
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

// The first instruction that runs. A cold part that starts with a landing pad gets a no-op before
// that, which has the rule of a function's entry.
template <typename ReadStep>
std::uint64_t first_to_run(ReadStep read_step, const KnownFunction& function) {
    const std::uint64_t start = function.code.address;
    const Span first = function.rules[function.first_span];
    if (first.end >= function.code.range().end ||
        same_place(first.rule.cfa, function.rules[function.first_span + 1].rule.cfa)) {
        return start;
    }
    const Step step = read_step(function.code, start, function.is_linked);
    return step.kind == Step::padding && start + step.length == first.end ? first.end : start;
}

inline std::uint64_t find_entry_code(const Analyser& analyser, const ElfFile& elf) {
    constexpr std::uint64_t max_stub_bytes = 64;
    return analyser.skip_entry_stub({elf.bytes_at(elf.entry(), max_stub_bytes), elf.entry()});
}

}  // namespace sframe
