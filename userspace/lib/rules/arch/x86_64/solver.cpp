// SPDX-License-Identifier: GPL-2.0-or-later
#include "rules/arch/x86_64/solver.hpp"

#include <algorithm>
#include <queue>

#include "rules/arch/x86_64/depths.hpp"

namespace sframe::x86 {
namespace {

// This keeps the work linear, however many trials of one pass reach a block.
constexpr std::uint8_t max_visits = 100;
constexpr std::size_t max_dispatches = 4;
constexpr std::uint64_t max_instruction_bytes = 15;
constexpr std::int64_t call_alignment = 16;

// What a trial needs in order to stand, besides meeting no contradiction.
enum class Proof {
    none,      // the block is called, so its frame is certain
    evidence,  // the code returns at the right depth, or joins code that has the same frame
    likeness,  // evidence, or else that it keeps its frame and calls on an aligned stack
};

class Solver {
public:
    explicit Solver(const Graph& graph)
        : graph_(graph),
          blocks_(graph.blocks),
          depths_(solve_depths(graph)),
          visits_(blocks_.size()),
          last_trial_(blocks_.size()),
          was_solved_(blocks_.size()),
          queued_(blocks_.size()) {
        frames_.distinct.push_back(Frame::at_entry());
        frames_.of_block.assign(blocks_.size(), Frames::none);
        frames_.starts_function.resize(blocks_.size());
    }

    Frames solve_unknown_code() && {
        for_each_unsolved([&](BlockId id) { return blocks_[id].is_called; }, Proof::none);
        for_each_unsolved([&](BlockId id) { return is_orphan(id); }, Proof::evidence);
        for_each_unsolved([&](BlockId id) { return is_orphan(id) && saves_register(id); },
                          Proof::likeness);
        adopt_orphans();
        for_each_unsolved([&](BlockId id) { return is_orphan(id) && builds_frame(id); },
                          Proof::likeness);
        // A function can start with a loop, and so be no orphan.
        for_each_unsolved([&](BlockId id) { return has_only_jumps_to_it(id); }, Proof::evidence);
        guess_orphans();
        adopt_orphans();
        // Assembly can share code between functions whose frames differ. No rule is right there.
        may_spoil_ = true;
        for_each_unsolved([&](BlockId id) { return is_orphan(id); }, Proof::evidence);
        for_each_unsolved([&](BlockId id) { return is_orphan(id) && saves_register(id); },
                          Proof::likeness);
        return std::move(frames_);
    }

    Frames solve_known_functions() && {
        checks_known_rules_ = true;
        const sframe_rule entry_rule = sp_rule(x86_64(), word);
        for (const Region& part : graph_.analysis().parts) {
            const sframe_rule* rule = graph_.analysis().known.at(part.address);
            const BlockId id = graph_.block_at(part.address);
            // The cold part of a function starts with its frame, and its first rule says so.
            if (rule != nullptr && same_rule(x86_64(), *rule, entry_rule) && is_unsolved(id)) {
                try_entry(id, Proof::likeness);
            }
        }
        for_each_unsolved([&](BlockId id) { return blocks_[id].is_called; }, Proof::evidence);
        adopt_orphans();
        return std::move(frames_);
    }

private:
    struct Trial {
        std::uint32_t number = 0;
        Proof proof = Proof::none;
        bool must_restore_fp = false;
        bool failed = false;
        bool has_evidence = false;
        bool misaligned = false;
        bool lost_rule = false;
        std::vector<std::pair<BlockId, std::uint32_t>> undo;
    };

    bool is_unsolved(BlockId id) const {
        return id != no_block && blocks_[id].role == Role::code && frames_.at(id) == nullptr;
    }

    bool follows_call(BlockId id) const {
        const BlockId before = id > 1 && blocks_[id - 1].role == Role::padding ? id - 2 : id - 1;
        return id > 0 && depths_.comes_back[before];
    }

    // Of code that is solved: then this is only another way to decode those bytes.
    bool starts_inside_instruction(BlockId id) const {
        const std::uint64_t start = graph_.head(blocks_[id]).address;
        while (id-- > 0 && graph_.tail(blocks_[id]).address + max_instruction_bytes > start) {
            if (frames_.at(id) != nullptr && graph_.tail(blocks_[id]).end() > start) {
                return true;
            }
        }
        return false;
    }

    bool has_only_jumps_to_it(BlockId id) const {
        return !blocks_[id].is_fallen_into && !follows_call(id) && !starts_inside_instruction(id);
    }

    bool is_orphan(BlockId id) const {
        return has_only_jumps_to_it(id) && !blocks_[id].is_jumped_to;
    }

    bool saves_register(BlockId id) const {
        return graph_.has_prologue(blocks_[id]) && graph_.head(blocks_[id]).effect != Effect::copy;
    }

    // Whether it saves a register or makes room on the stack, before it first calls or leaves.
    bool builds_frame(BlockId id) const {
        constexpr int max_blocks = 4;
        for (int left = max_blocks; left > 0 && id != no_block; left--) {
            for (const Instruction& instruction : graph_.code(blocks_[id])) {
                if (instruction.effect == Effect::push ||
                    (instruction.effect == Effect::copy && instruction.to == rsp &&
                     instruction.operand < 0)) {
                    return true;
                }
            }
            id = falls_through(graph_.tail(blocks_[id])) ? blocks_[id].next : no_block;
        }
        return false;
    }

    template <typename Predicate>
    void for_each_unsolved(Predicate may_start_function, Proof proof) {
        start_pass();
        for (BlockId id = 0; id < blocks_.size(); id++) {
            if (is_unsolved(id) && may_start_function(id)) {
                try_entry(id, proof);
            }
        }
    }

    bool try_entry(BlockId id, Proof proof) {
        // A program's first instruction has no return address, however much it looks like a
        // function's.
        if (proof == Proof::likeness &&
            graph_.head(blocks_[id]).address == graph_.analysis().entry_point) {
            proof = Proof::evidence;
        }
        const bool stands = attempt(id, Frame::at_entry(), proof, false);
        frames_.starts_function[id] = stands;
        return stands;
    }

    Frame frame_after(BlockId id) const {
        Frame frame = *frames_.at(id);
        for (const Instruction& instruction : graph_.code(blocks_[id])) {
            if (instruction.has_effects()) {
                frame.step(instruction);
            }
        }
        return frame;
    }

    // The frames that an orphan can have, from the solved code before it.
    struct Surroundings {
        std::vector<Frame> dispatches;     // at computed jumps, the nearest first
        bool function_dispatches = false;  // whether the nearest is in the current function
        BlockId last_dispatch = no_block;
        BlockId last_call = no_block;
    };

    void note(BlockId id, Surroundings& near) const {
        if (frames_.at(id) == nullptr) {
            return;
        }
        const Instruction& last = graph_.tail(blocks_[id]);
        near.function_dispatches &= !frames_.starts_function[id];
        near.last_call = last.may_go_on() ? id : near.last_call;
        if (last.flow != Flow::computed_jump) {
            return;
        }
        const Frame frame = frame_after(id);
        // A tail call through a pointer says nothing of the cases that follow it.
        if (near.function_dispatches && frame.depth() == word) {
            return;
        }
        std::erase(near.dispatches, frame);
        near.dispatches.insert(near.dispatches.begin(), frame);
        near.dispatches.resize(std::min(near.dispatches.size(), max_dispatches));
        near.function_dispatches = true;
        near.last_dispatch = id;
    }

    // The cases of a switch have the frame of its jump, and a landing pad that of a call.
    void adopt_orphans() {
        // Most cases follow their jump, but not all.
        for (const bool backwards : {false, true}) {
            start_pass();
            Surroundings near;
            for (BlockId turn = 0; turn < blocks_.size(); turn++) {
                const BlockId id = backwards ? blocks_.size() - 1 - turn : turn;
                if (is_unsolved(id) && has_only_jumps_to_it(id)) {
                    adopt(id, near);
                }
                note(id, near);
            }
        }
    }

    void adopt(BlockId id, const Surroundings& near) {
        const auto stands = [&](const Frame& frame) {
            return attempt(id, frame, Proof::evidence, true);
        };
        // To overrule known rules, the jump must at least be in the same function.
        if (checks_known_rules_) {
            if (near.last_dispatch != no_block && graph_.in_same_part(id, near.last_dispatch)) {
                stands(near.dispatches.front());
            }
            return;
        }
        if (std::ranges::any_of(near.dispatches, stands) ||
            (near.last_call != no_block && visit(near.last_call) &&
             stands(frame_after(near.last_call)))) {
            return;
        }
        // CFI can end before its function does.
        const sframe_rule* before =
            graph_.analysis().known.at(graph_.head(blocks_[id]).address - 1);
        if (const auto frame = before != nullptr ? Frame::from_rule(*before) : std::nullopt) {
            stands(*frame);
        }
    }

    // What is left never returns, or ends in a computed jump. Its neighbours have to decide.
    void guess_orphans() {
        start_pass();
        Surroundings near;
        for (BlockId id = 0, next_solved = 0; id < blocks_.size(); note(id++, near)) {
            if (!is_unsolved(id) || !is_orphan(id)) {
                continue;
            }
            for (next_solved = std::max(next_solved, id);
                 next_solved < blocks_.size() && frames_.at(next_solved) == nullptr;) {
                next_solved++;
            }
            const bool ends_function =
                next_solved == blocks_.size() || frames_.starts_function[next_solved];
            if (!near.function_dispatches || near.dispatches.front().depth() == word) {
                try_entry(id, Proof::likeness);
            } else if (!ends_function) {
                attempt(id, near.dispatches.front(), Proof::likeness, true);
            }
        }
    }

    void start_pass() { std::ranges::fill(visits_, 0); }

    bool visit(BlockId id) {
        const bool allowed = visits_[id] < max_visits;
        visits_[id] += allowed ? 1 : 0;
        return allowed;
    }

    bool attempt(BlockId id, const Frame& frame, Proof proof, bool adopted) {
        const std::optional<std::int32_t> depth = depths_.at_start[id];
        // A function that shares code has been given its depth from the other's.
        const bool trusts_depth = proof != Proof::none && !(may_spoil_ && saves_register(id));
        if (trusts_depth && depth && frame.depth() && *depth != *frame.depth()) {
            return false;
        }
        const std::size_t old_size = frames_.distinct.size();
        trial_.undo.clear();
        trial_ = {.number = trial_.number + 1,
                  .proof = proof,
                  .must_restore_fp = adopted && (frame.rule().flags & rule_fp_undefined) == 0,
                  .undo = std::move(trial_.undo)};
        assign(id, frame == frames_.distinct.front() ? 0 : keep(frame));
        run_trial();

        const bool is_likely = proof == Proof::likeness && !trial_.misaligned &&
                               (!trial_.lost_rule || graph_.has_prologue(blocks_[id]));
        if (!trial_.failed && (proof == Proof::none || trial_.has_evidence || is_likely)) {
            return true;
        }
        for (const auto& [block, old_frame] : trial_.undo) {
            frames_.of_block[block] = old_frame;
        }
        frames_.distinct.resize(old_size);
        return false;
    }

    // A call may not come back after all, so what follows it waits for the jumps that lead there.
    void run_trial() {
        while (!work_.empty() || !returns_.empty()) {
            if (!work_.empty()) {
                const BlockId id = work_.top();
                work_.pop();
                queued_[id] = false;
                trial_.failed = trial_.failed || !visit(id);
                if (!trial_.failed) {
                    follow(id);
                }
                continue;
            }
            const auto [id, frame] = returns_.front();
            returns_.pop();
            if (!trial_.failed && !would_lose_rule(id, frames_.distinct[frame])) {
                flow_into(id, frame);
            }
        }
    }

    std::uint32_t keep(const Frame& frame) {
        frames_.distinct.push_back(frame);
        return frames_.distinct.size() - 1;
    }

    void assign(BlockId id, std::uint32_t frame) {
        if (last_trial_[id] != trial_.number) {
            last_trial_[id] = trial_.number;
            was_solved_[id] = frames_.at(id) != nullptr;
            trial_.undo.emplace_back(id, frames_.of_block[id]);
        }
        frames_.of_block[id] = frame;
        if (!queued_[id]) {
            queued_[id] = true;
            work_.push(id);
        }
    }

    bool would_lose_rule(BlockId id, const Frame& arriving) const {
        const Frame* present = frames_.at(id);
        if (present == nullptr || *present == arriving) {
            return false;
        }
        Frame common = *present;
        common.meet(arriving);
        return !common.has_rule() && (present->has_rule() || arriving.has_rule());
    }

    void flow_into(BlockId id, std::uint32_t frame) {
        const Frame* present = frames_.at(id);
        if (present == nullptr) {
            return assign(id, frame);
        }
        // A guess must not spoil what was solved before it. But where its own paths disagree, as
        // in a loop that pushes, they would under any guess, and only the blocks from there on
        // lose.
        const bool is_older = last_trial_[id] != trial_.number || was_solved_[id];
        if (trial_.proof != Proof::none && !may_spoil_ && is_older &&
            would_lose_rule(id, frames_.distinct[frame])) {
            trial_.failed = true;
            return;
        }
        Frame common = *present;
        common.meet(frames_.distinct[frame]);
        trial_.has_evidence |= is_older && common.has_rule();
        if (common != *present) {
            assign(id, common == frames_.distinct[frame] ? frame : keep(common));
        }
    }

    void expect_depth(const Frame& frame, std::int64_t depth) {
        if (frame.depth()) {
            trial_.failed |=
                frame.depth() != depth || (trial_.must_restore_fp && !frame.has_restored_fp());
            trial_.has_evidence = true;
        }
    }

    void jump_to(BlockId id, std::uint64_t address, std::uint32_t frame) {
        if (id != no_block && blocks_[id].is_called) {
            expect_depth(frames_.distinct[frame], word);
        } else if (id != no_block) {
            if (blocks_[id].role == Role::code || blocks_[id].role == Role::padding) {
                flow_into(id, frame);
            }
        } else if (const sframe_rule* rule = graph_.analysis().known.at(address)) {
            const Frame::Verdict verdict = frames_.distinct[frame].judge(*rule);
            trial_.failed |= verdict == Frame::Verdict::wrong;
            trial_.has_evidence |= verdict == Frame::Verdict::right;
        }
    }

    std::uint32_t frame_if_equal(std::span<const Instruction> code, std::uint32_t frame) {
        const Instruction& test = code[code.size() > 1 ? code.size() - 2 : 0];
        if (code.back().flow != Flow::branch_if_unequal || test.effect != Effect::compare ||
            (test.to != rsp && test.from != rsp)) {
            return frame;
        }
        Frame equal = frames_.distinct[frame];
        equal.assume_sp_equals(test.to == rsp ? test.from : test.to);
        return keep(equal);
    }

    void follow(BlockId id) {
        const Block& block = blocks_[id];
        const Instruction& last = graph_.tail(block);
        const Frame after = frame_after(id);
        const std::uint32_t frame = after == *frames_.at(id) ? frames_.of_block[id] : keep(after);
        trial_.lost_rule |= trial_.proof == Proof::likeness && !after.has_rule();

        if (falls_through(last)) {
            jump_to(block.next, last.end(), frame_if_equal(graph_.code(block), frame));
        }
        if (last.is_branch() || last.flow == Flow::jump) {
            jump_to(block.target, last.target(), frame);
        } else if (last.flow == Flow::ret) {
            expect_depth(after, word);
        } else if (last.flow == Flow::slot_jump) {
            expect_depth(after, depth_at_slot_jump(graph_.code(block)));
        } else if (last.may_go_on()) {
            // Assembly need not align the stack for its own subroutines.
            const bool is_subroutine = block.target != no_block && depths_.comes_back[id] &&
                                       graph_.tail(blocks_[block.target]).flow != Flow::slot_jump;
            trial_.misaligned |=
                last.is_call() && !is_subroutine && after.depth().value_or(0) % call_alignment != 0;
            if (depths_.comes_back[id]) {
                returns_.emplace(block.next, frame);
            }
        }
    }

    const Graph& graph_;
    const std::vector<Block>& blocks_;
    const Depths depths_;
    bool checks_known_rules_ = false;
    bool may_spoil_ = false;
    Frames frames_;
    std::vector<std::uint8_t> visits_;

    Trial trial_;
    std::vector<std::uint32_t> last_trial_;  // that changed each block's frame
    std::vector<bool> was_solved_;           // before that trial
    std::priority_queue<BlockId, std::vector<BlockId>, std::greater<>> work_;
    std::vector<bool> queued_;
    std::queue<std::pair<BlockId, std::uint32_t>> returns_;  // after a call, with its frame
};

}  // namespace

Frames solve_unknown_code(const Graph& graph) {
    return Solver(graph).solve_unknown_code();
}

Frames solve_known_functions(const Graph& graph) {
    return Solver(graph).solve_known_functions();
}

}  // namespace sframe::x86
