// SPDX-License-Identifier: GPL-2.0-or-later
// From the frame at the start of each block to a rule for each instruction.
#include "rules/arch/analyser.hpp"

#include <endian.h>

#include <cstring>

#include "rules/arch/arm64/go.hpp"
#include "rules/arch/arm64/patterns.hpp"
#include "rules/arch/arm64/solver.hpp"
#include "rules/arch/correct.hpp"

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

Planted planted_rules(const Analysis& analysis) {
    Graph graph(analysis);
    mark_roots(graph);
    Planted planted;
    for (const Block& block : graph.blocks) {
        if (block.role == Role::root) {
            planted.rules.append(block, outermost_rule());
        } else if (block.after_clone) {
            planted.after_clone.push_back(block);
        }
    }
    return planted;
}

struct Isa {
    using Frame = a64::Frame;

    static constexpr std::array arguments{x0, x1};

    static const Arch& arch() { return arm64(false); }
    static Instruction decode(Region code, std::uint64_t address, bool is_linked) {
        return a64::decode(code, address, is_linked);
    }
    static Step summarise(const Instruction& instruction) { return a64::summarise(instruction); }
    // The probe itself can come between `cmp sp, xN` and `b.ne`.
    static void leave_probe_loop(Region code, std::uint64_t branch, Frame& frame) {
        const auto word_at = [&](std::uint64_t address) {
            std::uint32_t bits = 0;
            if (code.range().contains(address) && code.range().end - address >= sizeof(bits)) {
                std::memcpy(&bits, &code.bytes[address - code.address], sizeof(bits));
            }
            return le32toh(bits);
        };
        for (const std::uint64_t test :
             {branch - instruction_bytes, branch - 2 * instruction_bytes}) {
            if ((word_at(branch) & 0xff00001f) == 0x54000001 &&
                (word_at(test) & 0xffe0ffff) == 0xeb2063ff) {
                frame.assume_sp_equals(word_at(test) >> 16 & 0x1f);
            }
        }
    }
    static Frame entry_frame(Region function) {
        return ends_as_resolver(function) ? Frame::after_plt() : Frame::at_entry();
    }
    static Frame frame_at(const Instruction& instruction, const Frame& before) {
        return a64::frame_at(instruction, before);
    }
};

}  // namespace
}  // namespace sframe::a64

namespace sframe {

const Analyser arm64_analyser{.arch = a64::Isa::arch,
                              .read_step = a64::read_step,
                              .derive = a64::derive,
                              .planted_rules = a64::planted_rules,
                              .correct = correct<a64::Isa>,
                              .find_kept_return_address = find_kept_return_address<a64::Isa>,
                              .skip_entry_stub = [](Region entry) { return entry.address; },
                              .count_foreign_returns = a64::count_foreign_returns,
                              .runs_on = a64::runs_on,
                              .looks_like_plt = a64::looks_like_plt,
                              .is_coroutine_base = a64::is_coroutine_base,
                              .go_rules = a64::go_rules};

}  // namespace sframe
