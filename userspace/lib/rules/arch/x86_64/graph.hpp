// SPDX-License-Identifier: GPL-2.0-or-later
// The code as basic blocks. Nothing says where instructions start or which bytes are data, so all
// is decoded, and what cannot be code is marked.
#pragma once

#include <vector>

#include "rules/arch/analyser.hpp"
#include "rules/arch/x86_64/instruction.hpp"

namespace sframe::x86 {

using BlockId = std::uint32_t;
inline constexpr BlockId no_block = UINT32_MAX;
inline constexpr std::uint64_t function_alignment = 16;

enum class Role : std::uint8_t {
    code,
    padding,
    data,       // it leads to something that cannot be run
    root,       // a process, a thread or a coroutine starts here, so nothing called it
    sigreturn,  // a signal handler returns here
};

struct Block {
    std::uint32_t first = 0;  // its instructions' indexes, as [first, last)
    std::uint32_t last = 0;
    // These are no_block where there is none, or it lies outside the parts.
    BlockId next = no_block;
    BlockId target = no_block;      // of a jump or a call
    BlockId first_jump = no_block;  // the lowest block that jumps here
    Role role = Role::code;
    bool is_called = false;
    bool is_jumped_to = false;
    bool is_fallen_into = false;  // from code, and not by a return from a call
    bool after_clone = false;     // a new thread runs it too, on a stack that is empty
};

class Graph {
public:
    explicit Graph(const Analysis& analysis);

    const Analysis& analysis() const { return analysis_; }
    // In order of address. They overlap where a jump lands inside an instruction.
    std::vector<Block> blocks;

    std::span<const Instruction> code(const Block& block) const {
        return std::span(instructions_).subspan(block.first, block.last - block.first);
    }
    const Instruction& head(const Block& block) const { return instructions_[block.first]; }
    const Instruction& tail(const Block& block) const { return instructions_[block.last - 1]; }
    // From the address to the end of its part. Empty outside the parts.
    Bytes bytes_at(std::uint64_t address) const;
    bool in_same_part(BlockId one, BlockId other) const;
    BlockId block_at(std::uint64_t address) const;
    BlockId skip_padding(BlockId id) const;
    // If so, a tail call can move the return address, and need not leave the frame as it found it.
    bool has_popping_calls() const { return has_popping_calls_; }
    // Whether it opens as functions do, and as the middle of one seldom does.
    bool has_prologue(const Block& block) const;

private:
    void sweep(const Region& part, std::vector<std::uint64_t>& extra_starts);
    void decode_from(std::vector<std::uint64_t> starts);
    std::size_t index_of(std::uint64_t address) const;
    std::vector<bool> find_leaders() const;
    void make_blocks();
    bool leaves_the_code(const Block& block) const;
    void see_through_retpolines();
    void mark_data();
    void mark_edges();
    std::uint16_t bytes_popped_by(BlockId callee) const;
    void mark_pops();
    std::uint16_t registers_spared_by(BlockId callee, std::span<const std::uint16_t> written) const;
    void mark_spared_registers();

    const Analysis& analysis_;
    std::vector<Instruction> instructions_;
    bool has_popping_calls_ = false;
};

// Whether the next instruction always can run.
inline bool falls_through(const Instruction& instruction) {
    return instruction.is_plain() || instruction.is_branch();
}

// Gives their roles to the blocks that no call leads to: entry code, a new thread's or
// coroutine's first, and the return from a signal handler.
void mark_roots(Graph& graph);

}  // namespace sframe::x86
