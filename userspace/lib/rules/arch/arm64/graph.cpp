// SPDX-License-Identifier: GPL-2.0-or-later
#include "rules/arch/arm64/graph.hpp"

#include <algorithm>

namespace sframe::a64 {
namespace {

Range whole_instructions(Range range) {
    const std::uint64_t skipped = -range.start % instruction_bytes;
    if (range.size() < skipped) {
        return {};
    }
    return {range.start + skipped, range.end - range.end % instruction_bytes};
}

std::vector<std::uint64_t> find_targets(const Analysis& analysis) {
    std::vector<std::uint64_t> targets{analysis.entry_point.value_or(0)};
    for (const Region& part : analysis.parts) {
        const Range range = whole_instructions(part.range());
        for (std::uint64_t at = range.start; at < range.end; at += instruction_bytes) {
            if (const Instruction instruction = decode(part, at); instruction.has_target()) {
                targets.push_back(instruction.target());
            }
        }
    }
    std::ranges::sort(targets);
    return targets;
}

}  // namespace

Graph::Graph(const Analysis& of) : analysis(of) {
    const std::vector<std::uint64_t> targets = find_targets(analysis);
    auto target = targets.begin();
    for (std::uint32_t part = 0; part < analysis.parts.size(); part++) {
        const Range range = whole_instructions(analysis.parts[part].range());
        bool has_ended = true;
        for (std::uint64_t address = range.start; address < range.end;
             address += instruction_bytes) {
            target = std::find_if(target, targets.end(), [&](auto to) { return to >= address; });
            if (has_ended || (target != targets.end() && *target == address)) {
                blocks.push_back({{address, address}, part});
            }
            blocks.back().end += instruction_bytes;
            has_ended = tail(blocks.back()).flow != Flow::next;
        }
    }

    for (BlockId id = 0; id < blocks.size(); id++) {
        Block& block = blocks[id];
        const Instruction last = tail(block);
        if (id + 1 < blocks.size() && blocks[id + 1].start == block.end) {
            block.next = id + 1;
            blocks[id + 1].is_fallen_into = last.falls_through();
        }
        block.target = last.has_target() ? block_at(last.target()) : no_block;
        if (block.target != no_block) {
            Block& reached = blocks[block.target];
            (last.is_call() ? reached.is_called : reached.is_jumped_to) = true;
        }
    }
}

BlockId Graph::block_at(std::uint64_t address) const {
    const auto found = std::ranges::lower_bound(blocks, address, {}, &Block::start);
    return found != blocks.end() && found->start == address ? found - blocks.begin() : no_block;
}

}  // namespace sframe::a64
