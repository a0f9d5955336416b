// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <fmt/core.h>

#include <string>

#include "core/core.hpp"
#include "support/raw_table.hpp"

namespace sframe::test {

inline constexpr std::uint64_t code_start = 0x1000;

// For a file whose code has the same addresses as offsets.
inline Verdict compile(const std::vector<std::uint8_t>& bytes, std::uint32_t abi = SFRAME_ABI_AMD64,
                       bool extended = false, std::uint64_t code_size = 1 << 30) {
    sframe_section section{};
    Verdict refused;
    if (!sframe_read_header(&section, bytes.data(), bytes.size(), RawTable::address,
                            &refused.refusal)) {
        return refused;
    }
    section.allow_extended = extended;
    return compile_table(section, {abi, 1, {{code_start, code_start, code_size}}});
}

inline std::string text_of(const sframe_place& place) {
    if (place.how == SFRAME_SAME) {
        return "same";
    }
    const std::string sum = place.base == SFRAME_BASE_CFA
                                ? fmt::format("cfa{:+}", +place.offset)
                                : fmt::format("r{}{:+}", place.base, +place.offset);
    return place.how == SFRAME_DEREF ? "[" + sum + "]" : sum;
}

// The CFA, RA and FP rules at an address, such as "r7+16 [cfa-8] same".
inline std::string rule_at(const Verdict& verdict, std::uint64_t address) {
    if (!verdict.table) {
        return "refused: " + std::string(error_name(verdict.refusal.error).id);
    }
    const sframe_rule* rule = sframe_lookup(verdict.table.get(), address);
    if (!rule || rule->kind == SFRAME_RULE_OUTERMOST) {
        return rule ? "outermost" : "none";
    }
    return fmt::format("{} {} {}{}{}", text_of(rule->cfa), text_of(rule->ra), text_of(rule->fp),
                       rule->flags & SFRAME_RULE_SIGNAL ? " signal" : "",
                       rule->flags & SFRAME_RULE_RA_SIGNED ? " signed" : "");
}

}  // namespace sframe::test
