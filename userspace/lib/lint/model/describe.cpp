// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/model/describe.hpp"

#include <array>

#include <fmt/core.h>

namespace sframe::lint {
namespace {

std::string register_name(std::uint16_t number, std::uint8_t abi) {
    constexpr std::array amd64{"rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8",
                               "r9",  "r10", "r11", "r12", "r13", "r14", "r15", "rip"};
    constexpr std::size_t xmm_registers = 16;
    if (number == SFRAME_BASE_CFA) {
        return "CFA";
    }
    if (abi == SFRAME_ABI_AMD64) {
        if (number < amd64.size()) {
            return amd64.at(number);
        }
        if (number < amd64.size() + xmm_registers) {
            return fmt::format("xmm{}", number - amd64.size());
        }
    } else if (number <= SFRAME_AARCH64_SP) {
        return number == SFRAME_AARCH64_SP ? "sp" : fmt::format("x{}", number);
    }
    return fmt::format("reg{}", number);
}

std::string displacement(std::int32_t offset) {
    return offset == 0 ? "" : fmt::format("{:+}", offset);
}

std::string place_text(const sframe_place& place, std::uint8_t abi, const std::string& index = {}) {
    if (place.how == SFRAME_SAME) {
        return "same";
    }
    const std::string sum = register_name(place.base, abi) + displacement(place.offset) + index;
    return place.how == SFRAME_DEREF ? fmt::format("[{}]", sum) : sum;
}

}  // namespace

std::string describe(const sframe_rule& rule, std::uint8_t abi, RuleParts parts) {
    if (rule.kind == SFRAME_RULE_OUTERMOST) {
        return "RA=undefined (outermost frame)";
    }
    if (rule.kind != SFRAME_RULE_STEP) {
        return "a rule that SFrame cannot express";
    }
    std::string text;
    if (parts.cfa) {
        std::string index;
        if ((rule.flags & SFRAME_RULE_INDEXED) != 0) {
            index =
                fmt::format("+{}*{}", register_name(rule.index_reg, abi), 1 << rule.index_shift);
        }
        text += fmt::format(" CFA={}{}", place_text(rule.cfa, abi, index),
                            displacement(rule.cfa_addend));
    }
    if (parts.ra) {
        const bool is_signed = (rule.flags & SFRAME_RULE_RA_SIGNED) != 0;
        text += fmt::format(" RA={}{}", place_text(rule.ra, abi), is_signed ? " (signed)" : "");
    }
    if (parts.fp) {
        text += fmt::format(" FP={}", place_text(rule.fp, abi));
    }
    return text.erase(0, 1);
}

}  // namespace sframe::lint
