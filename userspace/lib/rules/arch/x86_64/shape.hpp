// SPDX-License-Identifier: GPL-2.0-or-later
// An instruction apart from its displacement and its immediate. A large library has millions of
// instructions, but only thousands of shapes, so the disassembler need see each only once.
#pragma once

#include <optional>

#include "rules/arch/x86_64/instruction.hpp"

namespace sframe::x86 {

struct Shape {
    // Where the instruction's operand comes from, and what else depends on that value.
    enum Source : std::uint8_t {
        nothing,
        displacement,
        immediate,
        negated_immediate,
        distance,      // of a transfer
        mask,          // it aligns only if the immediate is negative
        idle_if_zero,  // the displacement; but memory stays as it was if the immediate is zero
        popped_bytes,
    };

    struct Field {
        std::uint8_t offset = 0;
        std::uint8_t size = 0;
    };

    Instruction instruction;
    Source source = nothing;
    std::uint8_t key_bytes = 0;  // those before the two fields, which decide all the rest
    Field displacement_field;
    Field immediate_field;
};

// Nothing if `code` starts with no instruction.
std::optional<Shape> read_shape(Bytes code);

}  // namespace sframe::x86
