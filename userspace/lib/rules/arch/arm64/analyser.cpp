// SPDX-License-Identifier: GPL-2.0-or-later
// From the frame at the start of each block to a rule for each instruction.
#include "rules/arch/analyser.hpp"

#include "rules/arch/arm64/go.hpp"
#include "rules/arch/arm64/patterns.hpp"
#include "rules/arch/arm64/solver.hpp"

namespace sframe::a64 {
namespace {

// Calls `visit` with the addresses and the frame of each instruction of a block.
template <typename Visit>
void for_each_frame(const Graph& graph, const Block& block, Frame frame, Visit visit) {
    for (std::uint64_t at = block.start; at < block.end; at += instruction_bytes) {
        const Instruction instruction = graph.at(block, at);
        visit(Range{at, instruction.end()}, frame_at(instruction, frame));
        frame.step(instruction);
    }
}

sframe_rule rule_in(const Block& block, const Frame& frame) {
    sframe_rule rule = frame.rule();
    rule.flags |= block.after_clone ? SFRAME_RULE_AFTER_CLONE : 0;
    return rule;
}

// A planted return address is looked up one byte back, which is inside another instruction.
Range with_byte_before(const Graph& graph, const Block& block, std::uint64_t start) {
    return {start - (start > graph.part_of(block).address ? 1 : 0), block.end};
}

RuleMap derive(const Analysis& analysis) {
    Graph graph(analysis);
    mark_roots(graph);
    const Frames frames = solve_unknown_code(graph);
    RuleMap rules;
    RuleMap planted;
    for (BlockId id = 0; id < graph.blocks.size(); id++) {
        const Block& block = graph.blocks[id];
        if (frames.starts_function[id]) {
            rules.start_function();
        }
        if (block.role == Role::root) {
            rules.append(block, outermost_rule());
        } else if (block.role != Role::code) {
            const bool is_root = block.role == Role::planted_root;
            const std::uint64_t start = is_root ? block.start : block.end - 2 * instruction_bytes;
            for (const Range part : planted.gaps(with_byte_before(graph, block, start))) {
                planted.append(part, is_root ? outermost_rule() : sigreturn_rule(arm64(false)));
            }
        } else if (frames.at(id) != nullptr) {
            for_each_frame(graph, block, *frames.at(id), [&](Range range, const Frame& frame) {
                if (const sframe_rule rule = rule_in(block, frame); rule.kind != SFRAME_RULE_NONE) {
                    rules.append(range, rule);
                }
            });
        }
    }
    return overlay(std::move(planted), std::move(rules));
}

RuleMap correct(const Analysis& analysis) {
    Graph graph(analysis);
    mark_roots(graph);
    const Frames frames = solve_known_functions(graph);
    RuleMap corrections;
    for (BlockId id = 0; id < graph.blocks.size(); id++) {
        const Block& block = graph.blocks[id];
        if (frames.at(id) == nullptr) {
            continue;
        }
        for_each_frame(graph, block, *frames.at(id), [&](Range range, const Frame& frame) {
            const sframe_rule* known = analysis.known.at(range.start);
            if (known != nullptr && frame.has_rule() &&
                (block.after_clone || frame.judge(*known) == Frame::Verdict::wrong)) {
                corrections.append(range, rule_in(block, frame));
            }
        });
    }
    return corrections;
}

}  // namespace
}  // namespace sframe::a64

namespace sframe {

const Analyser arm64_analyser{a64::derive,  a64::correct,        a64::looks_wrong,
                              a64::runs_on, a64::looks_like_plt, a64::is_coroutine_base,
                              a64::go_rules};

}  // namespace sframe
