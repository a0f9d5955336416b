// SPDX-License-Identifier: GPL-2.0-or-later
#include "rules/arch/x86_64/patterns.hpp"

#include <algorithm>

#include "rules/arch/x86_64/instruction.hpp"

namespace sframe::x86 {
namespace {

using namespace std::string_view_literals;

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

// A return's byte is also common inside other instructions. Decoding that starts at any byte
// soon falls into step, so a short run-up tells them apart.
bool starts_instruction(Bytes code, std::size_t offset) {
    constexpr std::size_t run_up = 64;
    std::size_t reached = offset - std::min(offset, run_up);
    while (reached < offset) {
        reached += decode(code.subspan(reached), 0).length;
    }
    return reached == offset;
}

// Whether code that has one rule has a return, either after an epilogue or else at its very end.
bool has_return(Bytes code, bool counts_at_end) {
    const std::string_view text = as_text(code);
    for (std::size_t at = text.find(ret); at != text.npos; at = text.find(ret, at + 1)) {
        const bool counts =
            (counts_at_end && at + 1 == text.size()) || ends_with_epilogue(text.substr(0, at));
        if (counts && starts_instruction(code, at - (at != 0 && text[at - 1] == '\xf3' ? 1 : 0))) {
            return true;
        }
    }
    return false;
}

}  // namespace

bool looks_wrong(Region function, const RuleMap& rules, std::size_t first_span) {
    const Range range = function.range();
    for (std::size_t index = first_span; index < rules.size() && rules[index].start < range.end;
         index++) {
        const Span span = rules[index];
        const sframe_place& cfa = span.rule.cfa;
        if (span.rule.kind != SFRAME_RULE_STEP || span.rule.ra.base != SFRAME_BASE_CFA) {
            continue;
        }
        const bool from_sp = cfa.how == SFRAME_VALUE && cfa.base == rsp;
        const Bytes code =
            function.part({std::max(span.start, range.start), std::min(span.end, range.end)}).bytes;
        if (from_sp && cfa.offset == word) {
            const bool is_only_rule = code.size() == function.bytes.size();
            if (is_only_rule &&
                (starts_with_prologue(skip_endbr64(code)) || has_return(code, false))) {
                return true;
            }
        } else if ((from_sp && cfa.offset < word) || has_return(code, true)) {
            return true;
        }
    }
    return false;
}

bool runs_on(Bytes end_of_function) {
    // Nearly all functions end in a return, or a direct jump or call, and need no decoding.
    const std::string_view text = as_text(end_of_function);
    const auto has_at = [&](std::size_t distance, char opcode) {
        return text.size() >= distance && text[text.size() - distance] == opcode;
    };
    if (has_at(1, ret) || has_at(2, '\xeb') || has_at(5, '\xe9') || has_at(5, '\xe8')) {
        return false;
    }
    Instruction last;
    for (Bytes rest = end_of_function; !rest.empty(); rest = rest.subspan(last.length)) {
        last = decode(rest, 0);
    }
    return last.flow == Flow::next || last.is_branch();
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

// No caller passes anything in rbx, so code that first takes its stack from there is not called.
bool is_coroutine_base(Bytes function, const sframe_rule& first_rule) {
    return skip_endbr64(function).starts_with("\x48\x89\xdc") &&  // mov %rbx, %rsp
           same_rule(x86_64(), first_rule, sp_rule(x86_64(), word));
}

std::size_t sigreturn_size(Bytes code) {
    for (const std::string_view form :
         {"\x48\xc7\xc0\x0f\0\0\0\x0f\x05"sv,  // mov $15, %rax; syscall
          "\xb8\x0f\0\0\0\x0f\x05"sv}) {       // mov $15, %eax; syscall
        if (as_text(code).starts_with(form)) {
            return form.size();
        }
    }
    return 0;
}

}  // namespace sframe::x86
