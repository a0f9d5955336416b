// SPDX-License-Identifier: GPL-2.0-or-later
#include "rules/arch/morestack.hpp"

#include <algorithm>

namespace sframe {
namespace {

// A context starts with SP and the PC. Its other fields move from release to release.
constexpr std::int32_t context_bytes = 64;
constexpr std::uint64_t max_function_bytes = 1024;

// The goroutine's thread, that thread's running goroutine, and its saved SP.
std::optional<sframe_rule> way_to_context(const MorestackCode& code) {
    const Range range = code.systemstack.range();
    for (std::uint64_t address = range.start; address < range.end;
         address += code.analyser.read_step(code.systemstack, address, true).length) {
        const auto rule = code.rule_from_way_back(code.systemstack.part({address, range.end}));
        // At first the goroutine's descriptor can be in a scratch register too.
        if (rule && (code.analyser.arch().abi.saved_regs >> rule->cfa.base & 1) != 0 &&
            rule->stack_switch.num_hops == 2 && rule->stack_switch.last_step == SFRAME_LAST_NONE) {
            return rule;
        }
    }
    return std::nullopt;
}

// Where morestack stores a register, from the end of the context.
std::optional<std::int32_t> find_field(const MorestackCode& code, std::int32_t context,
                                       std::uint8_t reg) {
    for (std::uint64_t address = code.morestack.address; address < code.morestack.range().end;) {
        const Step step = code.analyser.read_step(code.morestack, address, true);
        const std::int64_t offset = std::int64_t{step.offset} - context;
        if (step.stored[0] == reg && offset > 0 && offset < context_bytes &&
            offset % SFRAME_SLOT_BYTES == 0) {
            return offset - context_bytes;
        }
        address += step.length;
    }
    return std::nullopt;
}

}  // namespace

sframe_rule morestack_rule(const MorestackCode& code) {
    const Arch& arch = code.analyser.arch();
    const std::optional<sframe_rule> way = way_to_context(code);
    if (!way) {
        return {};
    }
    const std::int32_t context = way->stack_switch.hops[1];
    const std::optional<std::int32_t> fp = find_field(code, context, arch.abi.fp);
    if (!fp) {
        return {};
    }
    sframe_rule rule = as_checked(arch, *way);
    rule.cfa_addend = 0;
    rule.stack_switch.last_step = SFRAME_LAST_CONTEXT;
    rule.stack_switch.operand = context_bytes;
    rule.ra = {SFRAME_SLOT_BYTES - context_bytes, SFRAME_BASE_CFA, SFRAME_DEREF};
    rule.fp = {*fp, SFRAME_BASE_CFA, SFRAME_DEREF};
    if (const auto link =
            code.link_holder ? find_field(code, context, *code.link_holder) : std::nullopt) {
        sframe_saves_set(&rule.saves, sframe_saves_index(arch.abi.saved_regs, arch.abi.ra),
                         -*link / SFRAME_SLOT_BYTES);
        // The rule at the call expects the link in its holder. That of the next instruction does
        // not.
        rule.flags |= SFRAME_RULE_SIGNAL;
    }
    return rule;
}

Region go_function_code(const ElfFile& elf, std::span<const GoFunction> functions,
                        std::string_view name) {
    const auto found = std::ranges::find_if(functions, [&](const GoFunction& function) {
        return function.writes_sp && function.is_named(name);
    });
    if (found == functions.end()) {
        return {};
    }
    const Range range = found->range;
    return {elf.bytes_at(range.start, std::min(range.size(), max_function_bytes)), range.start};
}

sframe_rule as_checked(const Arch& arch, sframe_rule rule) {
    if (rule.kind == SFRAME_RULE_STEP && (rule.flags & SFRAME_RULE_CHECKED) == 0) {
        rule.flags |= SFRAME_RULE_CHECKED;
        rule.saves = all_lost(arch);
    }
    return rule;
}

}  // namespace sframe
