// SPDX-License-Identifier: GPL-2.0-or-later
// Code that no call leads to. Its own instructions do not show that, so it is known by what the
// ABI and the kernel ask of it.
#include <algorithm>

#include "rules/arch/x86_64/graph.hpp"
#include "rules/arch/x86_64/patterns.hpp"

namespace sframe::x86 {
namespace {

constexpr std::uint64_t max_root_bytes = 128;
constexpr int max_tests_after_clone = 3;

bool clears_fp(const Instruction& instruction) {
    return instruction.effect == Effect::zero && instruction.to == rbp;
}

bool looks_like_entry(const Graph& graph, const Block& block) {
    const std::span<const Instruction> code = graph.code(block);
    const bool marked = as_text(graph.bytes_at(code.front().address)).starts_with(endbr64);
    const Instruction& first = marked && code.size() > 1 ? code[1] : code[0];
    // Free Pascal's pops the number of arguments, where a function has its return address.
    const auto moves_sp = std::ranges::find_if(code, [](const Instruction& instruction) {
        return instruction.effect == Effect::pop || instruction.to == rsp;
    });
    const bool pops_first = moves_sp != code.end() && moves_sp->effect == Effect::pop;
    return clears_fp(first) || (pops_first && std::ranges::any_of(code, clears_fp)) ||
           (first.effect == Effect::copy && first.to == rdi && first.from == rsp);
}

// Root code never returns, so it is bounded by whatever else starts.
void mark_root(Graph& graph, BlockId id) {
    const std::uint64_t limit = graph.head(graph.blocks[id]).address + max_root_bytes;
    do {
        graph.blocks[id].role = Role::root;
        id = graph.blocks[id].next;
    } while (id != no_block && graph.blocks[id].role == Role::code && !graph.blocks[id].is_called &&
             graph.tail(graph.blocks[id]).flow != Flow::ret &&
             !graph.has_prologue(graph.blocks[id]) && graph.head(graph.blocks[id]).address < limit);
}

// A new thread clears its FP and calls the function that it was given.
bool is_thread_start(const Graph& graph, BlockId id, std::uint64_t address) {
    const sframe_rule* rule = graph.analysis().known.at(address);
    if (rule != nullptr && rule->kind == SFRAME_RULE_OUTERMOST) {
        return true;
    }
    return id != no_block && clears_fp(graph.head(graph.blocks[id])) &&
           graph.tail(graph.blocks[id]).flow == Flow::computed_call;
}

// Both threads return from clone to the same place, test the result, and only then part.
void mark_clone(Graph& graph, BlockId id) {
    std::vector<BlockId> shared;
    for (; id != no_block && shared.size() < max_tests_after_clone; id = graph.blocks[id].next) {
        const Block& block = graph.blocks[id];
        const Instruction& branch = graph.tail(block);
        if (!branch.is_branch() ||
            std::ranges::any_of(graph.code(block), &Instruction::has_effects)) {
            return;
        }
        shared.push_back(id);
        const bool by_jump = is_thread_start(graph, block.target, branch.target());
        if (by_jump || is_thread_start(graph, block.next, branch.end())) {
            if (const BlockId start = by_jump ? block.target : block.next; start != no_block) {
                mark_root(graph, start);
            }
            for (const BlockId test : shared) {
                graph.blocks[test].after_clone = true;
            }
            return;
        }
    }
}

// A coroutine starts by pushing a return address, which is that of the exit that follows.
bool is_coroutine_start(const Graph& graph, BlockId id) {
    const auto code = [&](BlockId block) {
        return skip_endbr64(graph.bytes_at(graph.head(graph.blocks[block]).address));
    };
    return code(id).starts_with("\x55\xff\xe3") &&  // push %rbp; jmp *%rbx
           id + 1 < graph.blocks.size() &&
           code(id + 1).starts_with("\x48\x31\xff\xe8");  // xor %rdi, %rdi; call
}

}  // namespace

void mark_roots(Graph& graph) {
    if (const auto entry_point = graph.analysis().entry_point) {
        const BlockId id = graph.block_at(*entry_point);
        if (id != no_block && looks_like_entry(graph, graph.blocks[id])) {
            mark_root(graph, id);
        }
    }
    for (BlockId id = 0; id < graph.blocks.size(); id++) {
        Block& block = graph.blocks[id];
        if (graph.tail(block).flow == Flow::computed_jump && is_coroutine_start(graph, id)) {
            block.role = Role::root;
            mark_root(graph, id + 1);
        }
        if (block.role != Role::code || graph.tail(block).flow != Flow::system_call) {
            continue;
        }
        if (sigreturn_size(graph.bytes_at(graph.head(block).address)) != 0) {
            block.role = Role::sigreturn;
        } else {
            mark_clone(graph, block.next);
        }
    }
}

}  // namespace sframe::x86
