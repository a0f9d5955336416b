// SPDX-License-Identifier: GPL-2.0-or-later
#include "rules/arch/x86_64/patterns.hpp"

#include <algorithm>

#include "rules/arch/x86_64/instruction.hpp"

namespace sframe::x86 {
namespace {

constexpr char ret = '\xc3';

bool is_in(char byte, std::uint8_t first, std::uint8_t last) {
    return static_cast<std::uint8_t>(byte) >= first && static_cast<std::uint8_t>(byte) <= last;
}

bool starts_with_prologue(std::string_view code) {
    if (code.starts_with('\x41')) {
        code.remove_prefix(1);
    }
    const bool pushes = !code.empty() && is_in(code.front(), 0x50, 0x57);
    return pushes || code.starts_with("\x48\x83\xec") || code.starts_with("\x48\x81\xec");
}

bool ends_with_epilogue(std::string_view code) {
    const auto has_before = [&](std::string_view opcode, std::size_t operand_bytes) {
        return code.substr(0, code.size() - std::min(code.size(), operand_bytes)).ends_with(opcode);
    };
    for (const std::string_view neutral : {"\xf3", "\xc5\xf8\x77"}) {  // rep, vzeroupper
        code.remove_suffix(code.ends_with(neutral) ? neutral.size() : 0);
    }
    const bool pops = !code.empty() && (is_in(code.back(), 0x58, 0x5f) || code.back() == '\xc9');
    return pops || has_before("\x48\x83\xc4", 1) || has_before("\x48\x81\xc4", 4);
}

bool has_epilogue(std::string_view code, std::size_t from, std::size_t to) {
    code = code.substr(0, to);
    for (std::size_t at = code.find(ret, from); at != code.npos; at = code.find(ret, at + 1)) {
        if (ends_with_epilogue(code.substr(0, at))) {
            return true;
        }
    }
    return false;
}

}  // namespace

bool looks_wrong(Region function, const RuleMap& rules) {
    const std::string_view code = as_text(function.bytes);
    const Range range = function.range();
    for (std::size_t index = rules.first_from(range.start);
         index < rules.size() && rules[index].start < range.end; index++) {
        const Span span = rules[index];
        const sframe_place& cfa = span.rule.cfa;
        if (span.rule.kind != SFRAME_RULE_STEP || span.rule.ra.base != SFRAME_BASE_CFA) {
            continue;
        }
        const bool from_sp = cfa.how == SFRAME_VALUE && cfa.base == rsp;
        const std::size_t from = std::max(span.start, range.start) - range.start;
        const std::size_t to = std::min(span.end, range.end) - range.start;
        if (from_sp && cfa.offset == word) {
            const bool is_only_rule = from == 0 && to == code.size();
            if (is_only_rule && (starts_with_prologue(skip_endbr64(function.bytes)) ||
                                 has_epilogue(code, from, to))) {
                return true;
            }
        } else if ((from_sp && cfa.offset < word) || code[to - 1] == ret ||
                   has_epilogue(code, from, to)) {
            return true;
        }
    }
    return false;
}

bool looks_like_plt(Bytes code) {
    // Stubs are padded to a multiple of 8 bytes, unlike a function that is only a tail call.
    if (code.size() % word != 0) {
        return false;
    }
    bool jumps = false;
    while (!code.empty()) {
        const Instruction next = decode(code, 0);
        const bool is_jump = next.flow == Flow::jump || next.flow == Flow::slot_jump;
        const bool pushes_argument = next.effect == Effect::push_slot ||
                                     (next.effect == Effect::push && next.from == no_register);
        if (!is_jump && !pushes_argument && next.flow != Flow::padding && next.flow != Flow::trap &&
            !as_text(code).starts_with(endbr64)) {
            return false;
        }
        jumps |= is_jump;
        code = code.subspan(next.length);
    }
    return jumps;
}

}  // namespace sframe::x86
