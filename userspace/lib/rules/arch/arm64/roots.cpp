// SPDX-License-Identifier: GPL-2.0-or-later
// Code that no call leads to. It is known by what the ABI and the kernel ask of it.
#include "rules/arch/arm64/graph.hpp"
#include "rules/arch/arm64/patterns.hpp"

namespace sframe::a64 {
namespace {

constexpr std::uint64_t max_root_bytes = 128;

bool saves_lr(const Graph& graph, const Block& block) {
    for (std::uint64_t at = block.start; at < block.end; at += instruction_bytes) {
        const Instruction instruction = graph.at(block, at);
        if (instruction.effect == Effect::store &&
            (instruction.to == lr || instruction.second == lr)) {
            return true;
        }
    }
    return false;
}

bool looks_like_entry(const Graph& graph, const Block& block) {
    const Instruction first = graph.at(block, skip_landing_pad(graph.part_of(block), block.start));
    return (first.effect == Effect::constant && (first.to == fp || first.to == lr)) ||
           (first.effect == Effect::copy && first.to == x0 && first.from == sp);
}

// Root code never returns, so it is bounded by its last jump, or by whatever else starts.
void mark_root(Graph& graph, BlockId id) {
    const std::uint64_t start = graph.blocks[id].start;
    for (;;) {
        Block& block = graph.blocks[id];
        const Instruction last = graph.tail(block);
        block.role = Role::root;
        id = block.next;
        if (id == no_block || !(last.is_call() || last.flow == Flow::branch) ||
            graph.blocks[id].end - start > max_root_bytes || graph.blocks[id].is_called ||
            graph.tail(graph.blocks[id]).flow == Flow::ret || saves_lr(graph, graph.blocks[id])) {
            return;
        }
    }
}

// A new thread calls the function that it was given, with nothing to come back to.
bool is_thread_start(const Graph& graph, BlockId id, std::uint64_t address) {
    // That code can have an FDE of its own.
    const Analysis& analysis = graph.analysis;
    const RuleMap& known = analysis.surroundings ? *analysis.surroundings : analysis.known;
    if (const sframe_rule* rule = known.at(address)) {
        return rule->kind == SFRAME_RULE_OUTERMOST;
    }
    return id != no_block && graph.tail(graph.blocks[id]).flow == Flow::computed_call &&
           !saves_lr(graph, graph.blocks[id]);
}

// Both threads return from clone to the same place, test the result, and only then part.
void mark_clone(Graph& graph, Block& test) {
    const Instruction branch = graph.tail(test);
    if (branch.flow != Flow::branch || test.size() > 2 * instruction_bytes) {
        return;
    }
    const bool by_jump = is_thread_start(graph, test.target, branch.target());
    if (by_jump || is_thread_start(graph, test.next, branch.end())) {
        test.after_clone = true;
        if (const BlockId start = by_jump ? test.target : test.next; start != no_block) {
            mark_root(graph, start);
        }
    }
}

// A coroutine's maker takes the address of an exit that follows its own return, and plants it.
bool is_planted_exit(const Graph& graph, const Block& maker, const Block& exit) {
    constexpr std::uint32_t adr_mask = 0xffffffe0;
    const auto takes_its_address = [&](std::uint64_t at) {
        const std::uint32_t adr = 0x10000000 | (exit.start - at) / instruction_bytes << 5;
        return (bits_at(graph.part_of(maker), at) & adr_mask) == adr;
    };
    if (graph.tail(maker).flow != Flow::ret || graph.tail(exit).flow != Flow::call ||
        maker.size() > max_root_bytes || exit.size() > max_root_bytes || saves_lr(graph, exit)) {
        return false;
    }
    for (std::uint64_t at = maker.start; at < maker.end; at += instruction_bytes) {
        if (takes_its_address(at)) {
            return true;
        }
    }
    return false;
}

}  // namespace

void mark_roots(Graph& graph) {
    if (const auto entry_point = graph.analysis.entry_point) {
        const BlockId id = graph.block_at(*entry_point);
        if (id != no_block && looks_like_entry(graph, graph.blocks[id])) {
            mark_root(graph, id);
        }
    }
    for (Block& block : graph.blocks) {
        const Instruction last = graph.tail(block);
        const bool is_system_call = last.flow == Flow::system_call;
        if (is_system_call && calls_sigreturn(graph.part_of(block), last.address)) {
            block.role = Role::sigreturn;
            if (block.next != no_block) {
                graph.blocks[block.next].is_fallen_into = false;
            }
        } else if (block.next == no_block) {
            continue;
        } else if (is_system_call && calls_clone(graph.part_of(block), last.address)) {
            mark_clone(graph, graph.blocks[block.next]);
        } else if (is_planted_exit(graph, block, graph.blocks[block.next])) {
            graph.blocks[block.next].role = Role::planted_root;
        }
    }
}

}  // namespace sframe::a64
