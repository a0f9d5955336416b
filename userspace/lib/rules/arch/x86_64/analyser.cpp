// SPDX-License-Identifier: GPL-2.0-or-later
// From the frame at the start of each block to a rule for each instruction.
#include "rules/arch/analyser.hpp"

#include <algorithm>

#include "rules/arch/correct.hpp"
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
                if (instruction.is_call()) {
                    // Its rule serves while the callee runs.
                    frame.forget_scratch_registers(instruction.spares);
                }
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

// A retpoline can be called, or be jumped to with any frame. Either way, the rule at its target
// holds for it, once its own call is undone.
RuleMap retpoline_rules(const Graph& graph) {
    constexpr std::uint64_t call_bytes = 5;
    RuleMap rules;
    std::uint64_t reached = 0;
    for (const Block& block : graph.blocks) {
        const Instruction& last = graph.tail(block);
        if (!last.is_retpoline() || last.address < reached) {
            continue;
        }
        sframe_rule rule = sp_rule(x86_64(), 0);
        rule.ra = {0, last.from, SFRAME_VALUE};
        rule.flags = SFRAME_RULE_JUMPS | SFRAME_RULE_SIGNAL | SFRAME_RULE_CHECKED;
        rules.append({last.address, last.address + call_bytes}, rule);
        rule.cfa.offset = word;
        rules.append({last.address + call_bytes, last.end()}, rule);
        reached = last.end();
    }
    return rules;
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
    return overlay(retpoline_rules(graph), std::move(rules));
}

Planted planted_rules(const Analysis& analysis) {
    Graph graph(analysis);
    mark_roots(graph);
    Planted planted;
    std::uint64_t reached = 0;
    for (const Block& block : graph.blocks) {
        const Range range{graph.head(block).address, graph.tail(block).end()};
        if (block.role == Role::root && range.start >= reached) {
            planted.rules.append(range, outermost_rule());
            reached = range.end;
        } else if (block.after_clone) {
            planted.after_clone.push_back(range);
        }
    }
    planted.rules = overlay(retpoline_rules(graph), std::move(planted.rules));
    return planted;
}

struct Isa {
    using Frame = x86::Frame;

    static constexpr std::array arguments{rdi, rsi};

    static const Arch& arch() { return x86_64(); }
    static Instruction decode(Region code, std::uint64_t address, bool is_linked) {
        return x86::decode(code, address, is_linked);
    }
    static Step summarise(const Instruction& instruction) { return x86::summarise(instruction); }
    static void leave_probe_loop(Region code, std::uint64_t branch, Frame& frame) {
        constexpr std::uint64_t test_bytes = 3;
        if (branch - code.address < test_bytes ||
            decode(code, branch, true).flow != Flow::branch_if_unequal) {
            return;
        }
        const Instruction test = decode(code, branch - test_bytes, true);
        if (test.effect == Effect::compare && test.end() == branch &&
            (test.to == rsp || test.from == rsp)) {
            frame.assume_sp_equals(test.to == rsp ? test.from : test.to);
        }
    }
    static Frame entry_frame(Region) { return Frame::at_entry(); }
    static const Frame& frame_at(const Instruction&, const Frame& before) { return before; }
};

}  // namespace
}  // namespace sframe::x86

namespace sframe {

const Analyser x86_64_analyser{.arch = x86::Isa::arch,
                               .read_step = x86::read_step,
                               .derive = x86::derive,
                               .planted_rules = x86::planted_rules,
                               .correct = correct<x86::Isa>,
                               .find_kept_return_address = find_kept_return_address<x86::Isa>,
                               .skip_entry_stub = x86::skip_entry_stub,
                               .count_foreign_returns = x86::count_foreign_returns,
                               .runs_on = x86::runs_on,
                               .looks_like_plt = x86::looks_like_plt,
                               .is_coroutine_base = x86::is_coroutine_base,
                               .go_rules = x86::go_rules};

}  // namespace sframe
