// SPDX-License-Identifier: GPL-2.0-or-later
#include "rules/arch/x86_64/patterns.hpp"

#include <algorithm>

#include "rules/arch/x86_64/instruction.hpp"

namespace sframe::x86 {
namespace {

using namespace std::string_view_literals;

constexpr char ret = '\xc3';

}  // namespace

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

std::uint64_t skip_entry_stub(Region entry) {
    for (std::uint64_t address = entry.address; address < entry.range().end;) {
        const Step step = read_step(entry, address, true);
        if (step.kind == Step::jump) {
            return step.target;
        }
        if (step.kind != Step::next || step.growth != 0 || step.sets_sp ||
            step.writes_register(rbp) || step.writes_register(rdi)) {
            break;
        }
        address += step.length;
    }
    return entry.address;
}

std::size_t count_foreign_returns(Bytes code) {
    constexpr std::string_view jump = "\xff\x65\0"sv;  // jmp *(%rbp)
    const std::string_view text = as_text(code);
    std::size_t count = 0;
    for (std::size_t at = text.find(jump); at != text.npos; at = text.find(jump, at + 1)) {
        count++;
    }
    return count;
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
