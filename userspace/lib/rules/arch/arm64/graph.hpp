// SPDX-License-Identifier: GPL-2.0-or-later
// The code as basic blocks. Data among it is decoded too, and is found out by where it leads.
#pragma once

#include <vector>

#include "rules/arch/analyser.hpp"
#include "rules/arch/arm64/instruction.hpp"

namespace sframe::a64 {

using BlockId = std::uint32_t;
inline constexpr BlockId no_block = UINT32_MAX;

enum class Role : std::uint8_t {
    code,
    root,          // a process or a thread starts here
    planted_root,  // a coroutine returns here
    sigreturn,
};

struct Block : Range {
    std::uint32_t part = 0;  // its index in the analysis
    // These are no_block where there is none, or it lies outside the parts.
    BlockId next = no_block;
    BlockId target = no_block;
    Role role = Role::code;
    bool is_called = false;
    bool is_jumped_to = false;
    bool is_fallen_into = false;  // and not by a return from a call
    bool after_clone = false;     // a new thread runs it too
};

class Graph {
public:
    explicit Graph(const Analysis& analysis);

    const Analysis& analysis;
    std::vector<Block> blocks;  // in order of address

    Region part_of(const Block& block) const { return analysis.parts[block.part]; }
    Instruction at(const Block& block, std::uint64_t address) const {
        return decode(part_of(block), address);
    }
    Instruction tail(const Block& block) const { return at(block, block.end - instruction_bytes); }
    BlockId block_at(std::uint64_t address) const;  // that starts there
};

// Gives their roles to the blocks that no call leads to.
void mark_roots(Graph& graph);

}  // namespace sframe::a64
