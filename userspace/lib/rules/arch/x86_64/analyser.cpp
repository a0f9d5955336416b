// SPDX-License-Identifier: GPL-2.0-or-later
// From the frame at the start of each block to a rule for each instruction.
#include "rules/arch/analyser.hpp"

#include <algorithm>

#include "rules/arch/x86_64/go.hpp"
#include "rules/arch/x86_64/patterns.hpp"
#include "rules/arch/x86_64/solver.hpp"

namespace sframe::x86 {
namespace {

// Calls `visit` with the addresses, the frame and the block of each run of instructions that share
// a frame. Where two decodings overlap, each keeps the address at which it starts.
template <typename Visit>
void for_each_run(const Graph& graph, const Frames& frames, Visit visit) {
    const auto has_rules = [&](BlockId id) {
        const Role role = graph.blocks[id].role;
        return frames.at(id) != nullptr || role == Role::root || role == Role::sigreturn;
    };
    for (BlockId id = 0, next = 0; id < graph.blocks.size(); id = next) {
        for (next++; next < graph.blocks.size() && !has_rules(next);) {
            next++;
        }
        if (!has_rules(id)) {
            continue;
        }
        const std::uint64_t limit =
            next < graph.blocks.size() ? graph.head(graph.blocks[next]).address : UINT64_MAX;
        Frame frame = frames.at(id) != nullptr ? *frames.at(id) : Frame();
        const Block& block = graph.blocks[id];
        std::uint64_t start = graph.head(block).address;
        for (const Instruction& instruction : graph.code(block)) {
            if (instruction.has_effects() || &instruction == &graph.tail(block)) {
                visit(Range{start, std::min(instruction.end(), limit)}, frame, id);
                frame.step(instruction);
                start = instruction.end();
            }
        }
    }
}

sframe_rule rule_for(const Block& block, const sframe_rule& from_frame) {
    if (block.role == Role::root) {
        return outermost_rule();
    }
    sframe_rule rule = block.role == Role::sigreturn ? sigreturn_rule(x86_64()) : from_frame;
    if (block.after_clone && rule.kind == SFRAME_RULE_STEP) {
        rule.flags |= SFRAME_RULE_AFTER_CLONE;
    }
    return rule;
}

RuleMap derive(const Analysis& analysis) {
    Graph graph(analysis);
    mark_roots(graph);
    const Frames frames = solve_unknown_code(graph);
    RuleMap rules;
    // Most instructions leave the frame as it was.
    Frame last_frame;
    sframe_rule last_rule = last_frame.rule();
    for_each_run(graph, frames, [&](Range range, const Frame& frame, BlockId id) {
        const Block& block = graph.blocks[id];
        if (frames.starts_function[id] && range.start == graph.head(block).address) {
            rules.start_function();
        }
        if (frame != last_frame) {
            last_frame = frame;
            last_rule = frame.rule();
        }
        if (const sframe_rule rule = rule_for(block, last_rule); rule.kind != SFRAME_RULE_NONE) {
            rules.append(range, rule);
        }
    });
    return rules;
}

RuleMap correct(const Analysis& analysis) {
    Graph graph(analysis);
    mark_roots(graph);
    const RuleMap& known = analysis.known;
    RuleMap corrections;
    for_each_run(graph, solve_known_functions(graph),
                 [&](Range range, const Frame& frame, BlockId id) {
                     if (graph.blocks[id].role != Role::code || !frame.has_rule()) {
                         return;
                     }
                     for (std::size_t index = known.first_from(range.start);
                          index < known.size() && known[index].start < range.end; index++) {
                         const Span span = known[index];
                         if (frame.judge(span.rule) == Frame::Verdict::wrong) {
                             corrections.append(
                                 {std::max(range.start, span.start), std::min(range.end, span.end)},
                                 frame.rule());
                         }
                     }
                 });
    return corrections;
}

}  // namespace
}  // namespace sframe::x86

namespace sframe {

const Analyser x86_64_analyser{x86::derive,  x86::correct,        x86::looks_wrong,
                               x86::runs_on, x86::looks_like_plt, x86::is_coroutine_base,
                               x86::go_rules};

}  // namespace sframe
