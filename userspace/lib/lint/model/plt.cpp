// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/model/plt.hpp"

#include <array>

#include "base/file.hpp"

namespace sframe::lint {
namespace {

constexpr std::int32_t word = 8;

enum class Effect { none, push_index, push_link_map, jump, padding };

struct Instruction {
    std::string_view opcode;
    std::size_t length;
    Effect effect;
};

constexpr std::array<Instruction, 14> instructions{{
    {"\xf3\x0f\x1e\xfa", 4, Effect::none},   // endbr64
    {"\x68", 5, Effect::push_index},         // push $index
    {"\xff\x35", 6, Effect::push_link_map},  // push GOT+8(%rip)
    {"\xff\x25", 6, Effect::jump},           // jmp *slot(%rip)
    {"\xf2\xff\x25", 7, Effect::jump},       // bnd jmp *slot(%rip)
    {"\xe9", 5, Effect::jump},               // jmp PLT0
    {"\xf2\xe9", 6, Effect::jump},           // bnd jmp PLT0
    {"\x90", 1, Effect::padding},
    {"\xcc", 1, Effect::padding},
    {"\x66\x90", 2, Effect::padding},
    {{"\x0f\x1f\x00", 3}, 3, Effect::padding},
    {"\x0f\x1f\x40", 4, Effect::padding},
    {"\x0f\x1f\x44", 5, Effect::padding},
    {"\x66\x0f\x1f\x44", 6, Effect::padding},
}};

const Instruction* decode(Bytes code) {
    for (const Instruction& instruction : instructions) {
        if (code.size() >= instruction.length && as_text(code).starts_with(instruction.opcode)) {
            return &instruction;
        }
    }
    return nullptr;
}

cfi::Row stack_row(std::uint64_t start, std::uint64_t end, std::int32_t depth) {
    cfi::Row row;
    row.start = start;
    row.end = end;
    row.cfa.place = {depth, SFRAME_AMD64_SP, cfi::How::value};
    row.ra = {SFRAME_AMD64_FIXED_RA, SFRAME_BASE_CFA, cfi::How::deref};
    return row;
}

}  // namespace

bool looks_like_plt(Bytes code) {
    // Stubs are padded to a multiple of 8 bytes, unlike a function that is only a tail call.
    if (code.size() % word != 0) {
        return false;
    }
    bool jumps = false;
    while (const Instruction* instruction = decode(code)) {
        jumps = jumps || instruction->effect == Effect::jump;
        code = code.subspan(instruction->length);
    }
    return jumps && code.empty();
}

std::vector<cfi::Row> plt_rows(Bytes code, std::uint64_t address) {
    std::vector<cfi::Row> rows;
    std::int32_t depth = word;
    while (const Instruction* instruction = decode(code)) {
        const Effect effect = instruction->effect;
        if (effect == Effect::push_link_map) {
            depth = 2 * word;  // the stub that jumped here has pushed its index
        }
        if (effect != Effect::padding) {
            rows.push_back(stack_row(address, address + instruction->length, depth));
        }
        if (effect == Effect::push_index) {
            depth = 2 * word;
        } else if (effect == Effect::push_link_map) {
            depth = 3 * word;
        } else if (effect == Effect::jump) {
            depth = word;
        }
        address += instruction->length;
        code = code.subspan(instruction->length);
    }
    return rows;
}

}  // namespace sframe::lint
