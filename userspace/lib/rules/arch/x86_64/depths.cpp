// SPDX-License-Identifier: GPL-2.0-or-later
#include "rules/arch/x86_64/depths.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <utility>

namespace sframe::x86 {
namespace {

using Depth = std::optional<std::int64_t>;

// A callee is taken never to return if one call in this many is followed by what cannot follow it.
constexpr unsigned calls_for_a_misfit = 10;

// Union-find, in which each unknown keeps its distance from its set's root.
class Unknowns {
public:
    explicit Unknowns(std::size_t count) : nodes_(count) {
        for (std::uint32_t id = 0; id < count; id++) {
            nodes_[id].parent = id;
        }
    }

    // Nothing if the set is not pinned, or is contradictory.
    Depth depth(std::uint32_t id) {
        const auto [root, distance] = find(id);
        const Node& set = nodes_[root];
        return set.pinned && !set.contradictory ? Depth(set.pin + distance) : std::nullopt;
    }

    std::uint32_t set_of(std::uint32_t id) const { return find(id).first; }
    bool reaches_return(std::uint32_t id) { return nodes_[find(id).first].has_return; }
    void note_return(std::uint32_t id) { nodes_[find(id).first].has_return = true; }

    void pin(std::uint32_t id, std::int64_t depth) {
        const auto [root, distance] = find(id);
        Node& set = nodes_[root];
        set.contradictory |= set.pinned && set.pin != depth - distance;
        set.pin = depth - distance;
        set.pinned = true;
    }

    bool can_equal(std::uint32_t one, std::uint32_t other) {
        const auto [root, distance] = find(one);
        const auto [other_root, other_distance] = find(other);
        if (root == other_root) {
            return distance == other_distance || nodes_[root].contradictory;
        }
        return !depth(one) || !depth(other) || depth(one) == depth(other);
    }

    // States that `deeper` is `amount` more than `base`.
    void relate(std::uint32_t base, std::uint32_t deeper, std::int64_t amount) {
        auto [root, distance] = find(base);
        auto [other, other_distance] = find(deeper);
        std::int64_t apart = distance + amount - other_distance;
        if (root == other) {
            nodes_[root].contradictory |= apart != 0;
            return;
        }
        if (nodes_[root].rank < nodes_[other].rank) {
            std::swap(root, other);
            apart = -apart;
        }
        Node& joined = nodes_[other];
        joined.parent = root;
        joined.distance = apart;
        nodes_[root].rank += nodes_[root].rank == joined.rank;
        nodes_[root].contradictory |= joined.contradictory;
        nodes_[root].has_return |= joined.has_return;
        if (joined.pinned) {
            pin(other, joined.pin);
        }
    }

private:
    struct Node {
        std::int64_t distance = 0;  // from the parent
        std::int64_t pin = 0;       // this and the flags count in a root only
        std::uint32_t parent = 0;
        std::uint8_t rank = 0;
        bool pinned = false;
        bool contradictory = false;
        bool has_return = false;
    };

    std::pair<std::uint32_t, std::int64_t> find(std::uint32_t id) const {
        std::int64_t distance = 0;
        for (; nodes_[id].parent != id; id = nodes_[id].parent) {
            distance += nodes_[id].distance;
        }
        return {id, distance};
    }

    std::vector<Node> nodes_;
};

// How much deeper the stack is after the code. Nothing if that is no constant.
Depth growth(std::span<const Instruction> code) {
    std::int64_t sum = 0;
    for (const Instruction& instruction : code) {
        const bool sets_sp = instruction.to == rsp;
        sum -= instruction.is_call() ? instruction.pops : 0;
        if (instruction.clobbers_register(rsp)) {
            return std::nullopt;
        }
        switch (instruction.effect) {
            case Effect::push:
            case Effect::push_slot:
                sum += word;
                break;
            case Effect::pop:
                sum -= word;
                [[fallthrough]];
            case Effect::load:
            case Effect::leave:
            case Effect::align:
                if (sets_sp) {
                    return std::nullopt;
                }
                break;
            case Effect::swap:
                if (sets_sp || instruction.from == rsp) {
                    return std::nullopt;
                }
                break;
            case Effect::copy:
                if (sets_sp && instruction.from != rsp) {
                    return std::nullopt;
                }
                sum -= sets_sp ? instruction.operand : 0;
                break;
            default:
                break;
        }
    }
    return sum;
}

class DepthSolver {
public:
    explicit DepthSolver(const Graph& graph)
        : graph_(graph), blocks_(graph.blocks), unknowns_(2 * blocks_.size()) {}

    Depths run() {
        for (BlockId id = 0; id < blocks_.size(); id++) {
            if (is_live(id)) {
                add_sure_edges(id);
            }
        }
        follow_tail_calls();
        order_calls();

        // A first pass finds the callees that do not return, and a second does without them.
        const Unknowns without_calls = unknowns_;
        for (const Call& call : calls_) {
            callees_[call.callee].misfits += add_return_edge(call) ? 0 : 1;
        }
        unknowns_ = without_calls;
        Depths depths{{}, std::vector<bool>(blocks_.size())};
        for (const Call& call : calls_) {
            const Callee& callee = callees_[call.callee];
            const bool may_return = call.callee == 0 || call.callee_returns ||
                                    callee.misfits * calls_for_a_misfit < callee.calls;
            depths.comes_back[call.block] = may_return && add_return_edge(call);
        }

        for (BlockId id = 0; id < blocks_.size(); id++) {
            const Depth depth = unknowns_.depth(start_of(id));
            depths.at_start.push_back(depth && std::in_range<std::int32_t>(*depth) ? depth
                                                                                   : std::nullopt);
        }
        return depths;
    }

private:
    struct Call {
        BlockId block;
        std::uint64_t callee;  // its address, or its slot's; 0 if it is not known
        bool plain;            // only a return from this call explains the code after it
        bool callee_returns = false;
    };

    using TailCall = std::pair<std::uint32_t, std::uint32_t>;  // the callee's unknown, the caller's

    struct Callee {
        unsigned calls = 0;
        unsigned plain_calls = 0;
        unsigned misfits = 0;
    };

    static std::uint32_t start_of(BlockId id) { return 2 * id; }
    static std::uint32_t end_of(BlockId id) { return 2 * id + 1; }

    bool is_live(BlockId id) const {
        return id != no_block &&
               (blocks_[id].role == Role::code || blocks_[id].role == Role::padding);
    }

    void add_edge(BlockId from, BlockId to, std::uint64_t address) {
        if (to == no_block) {
            const sframe_rule* rule = graph_.analysis().known.at(address);
            if (rule != nullptr && rule->cfa.base == rsp && rule->cfa.how == SFRAME_VALUE) {
                unknowns_.pin(end_of(from), rule->cfa.offset);
            }
        } else if (blocks_[to].is_called) {
            // Pinning keeps the two functions apart, so that a contradiction spoils only one.
            if (!graph_.has_popping_calls()) {
                unknowns_.pin(end_of(from), word);
            }
            tail_calls_.emplace_back(start_of(to), end_of(from));
        } else if (is_live(to)) {
            unknowns_.relate(end_of(from), start_of(to), 0);
        }
    }

    void add_sure_edges(BlockId id) {
        const Block& block = blocks_[id];
        const Instruction& last = graph_.tail(block);
        if (const Depth deeper = growth(graph_.code(block))) {
            unknowns_.relate(start_of(id), end_of(id), *deeper);
        }
        if (block.is_called) {
            unknowns_.pin(start_of(id), word);
        }
        if (falls_through(last)) {
            add_edge(id, block.next, last.end());
        }
        if (last.is_branch() || last.flow == Flow::jump) {
            add_edge(id, block.target, last.target());
        } else if (last.flow == Flow::slot_jump) {
            unknowns_.pin(end_of(id), depth_at_slot_jump(graph_.code(block)));
        } else if (last.flow == Flow::ret) {
            unknowns_.pin(end_of(id), word);
            unknowns_.note_return(end_of(id));
        } else if (last.may_go_on()) {
            const bool known = last.flow == Flow::call || last.flow == Flow::slot_call;
            calls_.push_back({id, known ? last.target() : 0, is_plain_follower(block.next)});
        }
    }

    // A function returns if one that it jumps to, or runs into, does.
    void follow_tail_calls() {
        std::vector<std::uint32_t> returning;
        for (auto& [callee, caller] : tail_calls_) {
            callee = unknowns_.set_of(callee);
            if (unknowns_.reaches_return(callee)) {
                returning.push_back(caller);
            }
        }
        std::ranges::sort(tail_calls_);
        while (!returning.empty()) {
            const std::uint32_t set = unknowns_.set_of(returning.back());
            returning.pop_back();
            if (unknowns_.reaches_return(set)) {
                continue;
            }
            unknowns_.note_return(set);
            for (auto call = std::ranges::lower_bound(tail_calls_, TailCall(set, 0));
                 call != tail_calls_.end() && call->first == set; ++call) {
                returning.push_back(call->second);
            }
        }
    }

    bool is_plain_follower(BlockId id) const {
        if (id == no_block) {
            return false;
        }
        const Block& block = blocks_[id];
        return block.role == Role::code && !block.is_called && !block.is_jumped_to &&
               !graph_.has_prologue(block);
    }

    // A false edge is noticed only if the true ones around it are there, so the likely go first.
    void order_calls() {
        for (Call& call : calls_) {
            callees_[call.callee].calls++;
            callees_[call.callee].plain_calls += call.plain ? 1 : 0;
            const BlockId target = blocks_[call.block].target;
            call.callee_returns = target != no_block && unknowns_.reaches_return(start_of(target));
        }
        std::ranges::stable_sort(calls_, {}, [&](const Call& call) {
            const Callee& callee = callees_.at(call.callee);
            return call.plain                                                      ? 0
                   : call.callee_returns || 2 * callee.plain_calls >= callee.calls ? 1
                                                                                   : 2;
        });
    }

    // False if what follows the call cannot be where it returns to.
    bool add_return_edge(const Call& call) {
        const BlockId next = blocks_[call.block].next;
        const BlockId follower = graph_.skip_padding(next);
        if (!is_live(follower) || blocks_[follower].is_called || known_rule_changes(call.block)) {
            return false;
        }
        // Within a function, only what is jumped to is aligned.
        const bool is_system_call = !graph_.tail(blocks_[call.block]).is_call();
        if (follower != next && !blocks_[follower].is_jumped_to &&
            graph_.head(blocks_[follower]).address % word == 0 && !call.callee_returns) {
            return false;
        }
        // A caller keeps the stack aligned, so code with no frame is not the rest of its function.
        if (!call.plain && !call.callee_returns && !is_system_call &&
            unknowns_.depth(start_of(next)) == word &&
            unknowns_.depth(end_of(call.block)) != word) {
            return false;
        }
        if (!unknowns_.can_equal(end_of(call.block), start_of(next))) {
            return false;
        }
        unknowns_.relate(end_of(call.block), start_of(next), 0);
        return true;
    }

    bool known_rule_changes(BlockId id) const {
        const RuleMap& known = graph_.analysis().known;
        const Instruction& call = graph_.tail(blocks_[id]);
        const std::size_t index = known.first_from(call.address);
        return index < known.size() && known[index].contains(call.address) &&
               !known[index].contains(
                   graph_.head(blocks_[graph_.skip_padding(blocks_[id].next)]).address);
    }

    const Graph& graph_;
    const std::vector<Block>& blocks_;
    Unknowns unknowns_;
    std::vector<Call> calls_;
    std::vector<TailCall> tail_calls_;
    std::unordered_map<std::uint64_t, Callee> callees_;
};

}  // namespace

Depths solve_depths(const Graph& graph) {
    return DepthSolver(graph).run();
}

std::int32_t depth_at_slot_jump(std::span<const Instruction> block) {
    const Instruction* push = block.size() > 1 ? &block[block.size() - 2] : nullptr;
    const bool is_header = push != nullptr && push->effect == Effect::push_slot &&
                           push->target() + word == block.back().target();
    return is_header ? 3 * word : word;
}

}  // namespace sframe::x86
