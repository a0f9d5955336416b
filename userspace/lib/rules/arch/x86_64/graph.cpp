// SPDX-License-Identifier: GPL-2.0-or-later
#include "rules/arch/x86_64/graph.hpp"

#include <algorithm>
#include <stdexcept>
#include <unordered_set>
#include <utility>

namespace sframe::x86 {
namespace {

constexpr std::uint8_t int3 = 0xcc;
// Data seldom goes on for this long with nothing invalid in it.
constexpr std::uint64_t data_reach = 64;
constexpr std::size_t typical_length = 4;

bool goes_on(const Instruction& instruction) {
    return falls_through(instruction) || instruction.may_go_on();
}

}  // namespace

Graph::Graph(const Analysis& analysis) : analysis_(analysis) {
    std::size_t bytes = 0;
    for (const Region& part : analysis.parts) {
        bytes += part.bytes.size();
    }
    if (bytes >= no_block) {
        throw std::length_error("there is more than 4 GiB of code");
    }
    instructions_.reserve(bytes / typical_length);
    std::vector<std::uint64_t> extra_starts;
    for (const Region& part : analysis.parts) {
        sweep(part, extra_starts);
    }
    if (analysis.entry_point) {
        extra_starts.push_back(*analysis.entry_point);
    }
    decode_from(std::move(extra_starts));
    see_through_retpolines();
    make_blocks();
    mark_data();
    mark_edges();
    mark_pops();
    mark_spared_registers();
}

// A switch can jump to a shared retpoline with its whole frame, which is no tail call.
void Graph::see_through_retpolines() {
    const bool has_any = std::ranges::any_of(instructions_, &Instruction::is_retpoline) ||
                         std::ranges::any_of(analysis_.known.rules(), [](const sframe_rule& rule) {
                             return (rule.flags & SFRAME_RULE_JUMPS) != 0;
                         });
    for (Instruction& instruction : instructions_) {
        if (!has_any || instruction.flow != Flow::jump) {
            continue;
        }
        const sframe_rule* rule = analysis_.known.at(instruction.target());
        if (rule != nullptr ? (rule->flags & SFRAME_RULE_JUMPS) != 0
                            : decode(bytes_at(instruction.target()), 0).is_retpoline()) {
            instruction.flow = Flow::computed_jump;
        }
    }
}

// Data can put the sweep out of step, so that it runs over the start of the next function. That
// is likely to be aligned, so after an invalid instruction aligned addresses are tried too.
void Graph::sweep(const Region& part, std::vector<std::uint64_t>& extra_starts) {
    std::uint64_t data_until = 0;
    bool reachable = false;
    for (std::size_t offset = 0; offset < part.bytes.size();) {
        // Linkers fill gaps with these.
        if (!reachable && (part.bytes[offset] == 0 || part.bytes[offset] == int3)) {
            offset++;
            continue;
        }
        const Instruction instruction = decode(part.bytes.subspan(offset), part.address + offset);
        offset += instruction.length;
        // A run of invalid bytes needs only its first, for what falls into it.
        if (instruction.flow != Flow::invalid || reachable) {
            instructions_.push_back(instruction);
        }
        reachable = goes_on(instruction) && (reachable || instruction.flow != Flow::padding);
        if (instruction.flow == Flow::invalid) {
            data_until = instruction.end() + data_reach;
        }
        if (instruction.has_target()) {
            extra_starts.push_back(instruction.target());
        }
        const std::uint64_t aligned = (instruction.end() - 1) & -function_alignment;
        if (instruction.address < data_until && aligned > instruction.address) {
            extra_starts.push_back(aligned);
        }
    }
}

// Decodes from each start until it is back in step with what is decoded already.
void Graph::decode_from(std::vector<std::uint64_t> starts) {
    std::vector<Instruction> extra;
    std::unordered_set<std::uint64_t> seen;
    while (!starts.empty()) {
        const std::uint64_t address = starts.back();
        starts.pop_back();
        const Bytes bytes = bytes_at(address);
        if (bytes.empty() || index_of(address) != instructions_.size() ||
            !seen.insert(address).second) {
            continue;
        }
        const Instruction& instruction = extra.emplace_back(decode(bytes, address));
        if (instruction.has_target()) {
            starts.push_back(instruction.target());
        }
        if (goes_on(instruction)) {
            starts.push_back(instruction.end());
        }
    }
    std::ranges::sort(extra, {}, &Instruction::address);
    const auto middle = instructions_.insert(instructions_.end(), extra.begin(), extra.end());
    std::ranges::inplace_merge(instructions_, middle, {}, &Instruction::address);
}

Bytes Graph::bytes_at(std::uint64_t address) const {
    const auto after = std::ranges::upper_bound(analysis_.parts, address, {}, &Region::address);
    if (after == analysis_.parts.begin() || !std::prev(after)->range().contains(address)) {
        return {};
    }
    return std::prev(after)->bytes.subspan(address - std::prev(after)->address);
}

bool Graph::in_same_part(BlockId one, BlockId other) const {
    const std::uint64_t first = head(blocks[std::min(one, other)]).address;
    return head(blocks[std::max(one, other)]).address - first < bytes_at(first).size();
}

std::size_t Graph::index_of(std::uint64_t address) const {
    const auto found = std::ranges::lower_bound(instructions_, address, {}, &Instruction::address);
    const bool exact = found != instructions_.end() && found->address == address;
    return exact ? found - instructions_.begin() : instructions_.size();
}

BlockId Graph::block_at(std::uint64_t address) const {
    const auto start_of = [&](const Block& block) { return head(block).address; };
    const auto found = std::ranges::lower_bound(blocks, address, {}, start_of);
    return found != blocks.end() && start_of(*found) == address ? found - blocks.begin() : no_block;
}

BlockId Graph::skip_padding(BlockId id) const {
    return id != no_block && blocks[id].role == Role::padding ? blocks[id].next : id;
}

bool Graph::has_prologue(const Block& block) const {
    const Instruction& first = head(block);
    return (first.effect == Effect::push && is_callee_saved(first.from)) ||
           (first.effect == Effect::copy && first.to == rsp && first.operand < 0) ||
           as_text(bytes_at(first.address)).starts_with(endbr64);
}

// One for each instruction, and a last for addresses at which none starts.
std::vector<bool> Graph::find_leaders() const {
    std::vector<bool> leaders(instructions_.size() + 1);
    for (const Region& part : analysis_.parts) {
        leaders[index_of(part.address)] = true;
    }
    if (analysis_.entry_point) {
        leaders[index_of(*analysis_.entry_point)] = true;
    }
    for (std::size_t index = 0; index < instructions_.size(); index++) {
        const Instruction& instruction = instructions_[index];
        const bool next_follows = index + 1 < instructions_.size() &&
                                  instructions_[index + 1].address == instruction.end();
        if (!instruction.is_plain() || !next_follows) {
            leaders[index + 1] = true;
        }
        if (!next_follows && goes_on(instruction)) {
            leaders[index_of(instruction.end())] = true;
        }
        if (instruction.has_target()) {
            leaders[index_of(instruction.target())] = true;
        }
    }
    return leaders;
}

void Graph::make_blocks() {
    const std::vector<bool> leaders = find_leaders();
    for (std::uint32_t index = 0; index < instructions_.size(); index++) {
        const bool is_padding = instructions_[index].flow == Flow::padding;
        // A function often follows padding, which must not count as a way into it.
        if (blocks.empty() || leaders[index] ||
            (blocks.back().role == Role::padding && !is_padding)) {
            blocks.push_back({.first = index, .role = is_padding ? Role::padding : Role::code});
        }
        blocks.back().last = index + 1;
    }
    for (BlockId id = 0; id < blocks.size(); id++) {
        const Instruction& last = tail(blocks[id]);
        if (goes_on(last)) {
            const bool adjacent =
                id + 1 < blocks.size() && head(blocks[id + 1]).address == last.end();
            blocks[id].next = adjacent ? id + 1 : block_at(last.end());
        }
        if (last.has_target()) {
            blocks[id].target = block_at(last.target());
        }
    }
}

bool Graph::leaves_the_code(const Block& block) const {
    const Instruction& last = tail(block);
    // A weak function that is not linked in has the address zero.
    return last.flow == Flow::invalid ||
           (last.has_target() && last.target() != 0 && !analysis_.is_code(last.target()));
}

void Graph::mark_data() {
    std::vector<std::pair<BlockId, BlockId>> sources;  // a block, and one that leads to it
    std::vector<BlockId> found;
    for (BlockId id = 0; id < blocks.size(); id++) {
        const Block& block = blocks[id];
        if (block.next != no_block && falls_through(tail(block))) {
            sources.emplace_back(block.next, id);
        }
        if (block.target != no_block && !tail(block).is_call()) {
            sources.emplace_back(block.target, id);
        }
        if (leaves_the_code(block)) {
            found.push_back(id);
        }
    }
    std::ranges::stable_sort(sources);
    while (!found.empty()) {
        const BlockId id = found.back();
        found.pop_back();
        if (std::exchange(blocks[id].role, Role::data) != Role::data) {
            auto source = std::ranges::lower_bound(sources, std::pair(id, BlockId{0}));
            for (; source != sources.end() && source->first == id; ++source) {
                found.push_back(source->second);
            }
        }
    }
}

void Graph::mark_edges() {
    for (const Block& block : blocks) {
        if (block.role != Role::data && block.target != no_block) {
            Block& target = blocks[block.target];
            (tail(block).is_call() ? target.is_called : target.is_jumped_to) = true;
            if (!tail(block).is_call()) {
                target.first_jump = std::min<BlockId>(target.first_jump, &block - blocks.data());
            }
        }
    }
    for (Block& block : blocks) {
        if (block.role == Role::padding &&
            (block.is_called || block.is_jumped_to || block.is_fallen_into)) {
            block.role = Role::code;
        }
        if (block.role == Role::code && block.next != no_block && falls_through(tail(block))) {
            blocks[block.next].is_fallen_into = true;
        }
    }
}

// Tail calls can move the return address, so this adds up the moves of rsp on one way to a return.
std::uint16_t Graph::bytes_popped_by(BlockId callee) const {
    constexpr std::size_t max_blocks = 64;
    std::vector<std::pair<BlockId, std::int64_t>> reached{{callee, 0}};
    for (std::size_t next = 0; next < std::min(reached.size(), max_blocks); next++) {
        auto [id, popped] = reached[next];
        const Block& block = blocks[id];
        bool is_constant = true;
        for (const Instruction& instruction : code(block)) {
            const Step step = summarise(instruction);
            popped += step.pops - std::int64_t{step.growth};
            is_constant &= !step.sets_sp;
        }
        if (tail(block).flow == Flow::ret && tail(block).pops != 0) {
            return is_constant && std::in_range<std::uint16_t>(popped) ? popped : tail(block).pops;
        }
        for (const BlockId successor :
             {block.next, tail(block).is_call() ? no_block : block.target}) {
            if (successor != no_block && tail(block).flow != Flow::ret &&
                std::ranges::count(reached, successor, &std::pair<BlockId, std::int64_t>::first) ==
                    0) {
                reached.emplace_back(successor, popped);
            }
        }
    }
    return 0;
}

// Under LLVM's tailcc, a callee removes its own arguments.
void Graph::mark_pops() {
    if (std::ranges::none_of(blocks, [&](const Block& block) {
            return block.role == Role::code && tail(block).pops != 0;
        })) {
        return;
    }
    std::vector<std::optional<std::uint16_t>> popped(blocks.size());
    for (const Block& block : blocks) {
        if (tail(block).flow == Flow::call && block.target != no_block) {
            std::optional<std::uint16_t>& bytes = popped[block.target];
            bytes = bytes ? *bytes : bytes_popped_by(block.target);
            instructions_[block.last - 1].pops = *bytes;
            has_popping_calls_ |= *bytes != 0;
        }
    }
}

// `written` has the registers that each block writes.
std::uint16_t Graph::registers_spared_by(BlockId callee,
                                         std::span<const std::uint16_t> written) const {
    constexpr std::size_t max_blocks = 32;
    std::uint16_t spared = UINT16_MAX;
    std::vector<BlockId> reached{callee};
    for (std::size_t next = 0; next < reached.size() && spared != 0; next++) {
        const auto go_to = [&](BlockId id) {
            if (id == no_block || reached.size() == max_blocks) {
                spared = 0;
            } else if (std::ranges::count(reached, id) == 0) {
                reached.push_back(id);
            }
        };
        const Block& block = blocks[reached[next]];
        const Instruction& last = tail(block);
        spared &= ~written[reached[next]];
        if (falls_through(last) || last.flow == Flow::call) {
            go_to(block.next);
        }
        if (!last.is_plain() && last.flow != Flow::ret) {
            go_to(last.has_target() ? block.target : no_block);
        }
    }
    return spared;
}

// Assembly knows its subroutines, and can keep its old SP in a scratch register while they run.
void Graph::mark_spared_registers() {
    if (std::ranges::count(instructions_, Effect::align, &Instruction::effect) == 0) {
        return;
    }
    std::vector<std::uint16_t> written(blocks.size());
    for (BlockId id = 0; id < blocks.size(); id++) {
        for (const Instruction& instruction : code(blocks[id])) {
            written[id] |= instruction.is_call() ? 0 : summarise(instruction).writes;
        }
    }
    std::vector<std::optional<std::uint16_t>> spared(blocks.size());
    for (const Block& block : blocks) {
        if (tail(block).flow == Flow::call && block.target != no_block) {
            std::optional<std::uint16_t>& registers = spared[block.target];
            registers = registers ? *registers : registers_spared_by(block.target, written);
            instructions_[block.last - 1].spares = *registers;
        }
    }
}

}  // namespace sframe::x86
