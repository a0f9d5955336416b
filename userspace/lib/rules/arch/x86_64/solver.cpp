// SPDX-License-Identifier: GPL-2.0-or-later
#include "rules/arch/x86_64/solver.hpp"

#include <algorithm>
#include <queue>

#include "rules/arch/x86_64/depths.hpp"

namespace sframe::x86 {
namespace {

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
          frames_(blocks_.size()) {}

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

private:
    struct Trial {
        Proof proof = Proof::none;
        bool must_restore_fp = false;
        bool failed = false;
        bool has_evidence = false;
        bool misaligned = false;
        bool lost_rule = false;
        bool met_other_frame = false;
    };

    // The frames that an orphan can have, from the solved code before it.
    struct Surroundings {
        std::vector<Frame> dispatches;       // at computed jumps, the nearest first
        bool function_dispatches = false;    // whether the nearest is in the current function
        bool has_unsolved_dispatch = false;  // in the current function
        // The rules at computed jumps since code that surely starts a function. The case of a
        // jump that has no frame passes for such a start, so it does not count.
        std::optional<sframe_rule> common_dispatch;
        bool dispatches_differ = false;
        BlockId last_call = no_block;
    };

    bool is_unsolved(BlockId id) const {
        return id != no_block && blocks_[id].role == Role::code && frames_.at(id) == nullptr;
    }

    bool follows_call(BlockId id) const {
        const BlockId before = id > 1 && blocks_[id - 1].role == Role::padding ? id - 2 : id - 1;
        return id > 0 && depths_.comes_back[before];
    }

    bool follows_exit(BlockId id) const {
        const BlockId before = id > 1 && blocks_[id - 1].role == Role::padding ? id - 2 : id - 1;
        return frames_.at(before) == nullptr || frame_after(before).depth() == word;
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
        return !blocks_[id].is_called && !blocks_[id].is_fallen_into && !follows_call(id) &&
               !starts_inside_instruction(id);
    }

    // Its frame will be that of the code before it, once that has one.
    bool awaits_jump(BlockId id) const {
        const BlockId source = blocks_[id].first_jump;
        return source < id && is_unsolved(source);
    }

    bool is_orphan(BlockId id) const {
        return has_only_jumps_to_it(id) && !blocks_[id].is_jumped_to;
    }

    bool is_aligned(BlockId id) const {
        return graph_.head(blocks_[id]).address % function_alignment == 0;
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
        frames_.start_pass();
        Surroundings near;
        for (BlockId id = 0; id < blocks_.size(); note(id++, near)) {
            if (is_unsolved(id) && may_start_function(id)) {
                try_entry(id, proof, near);
            }
        }
    }

    bool may_be_case(BlockId id, const Surroundings& near) const {
        if (id == 0 || blocks_[id - 1].role != Role::code) {
            return false;
        }
        const bool is_in_switch =
            near.function_dispatches && near.dispatches.front().depth() != word;
        const BlockId target = blocks_[id - 1].target;
        const bool is_jumped_over = graph_.tail(blocks_[id - 1]).flow == Flow::jump &&
                                    target != no_block && target > id && !blocks_[target].is_called;
        return is_aligned(id) ? is_jumped_over : is_in_switch || frames_.at(id - 1) == nullptr;
    }

    bool try_entry(BlockId id, Proof proof, const Surroundings& near) {
        // A program's first instruction has no return address, however much it looks like a
        // function's. Nor has a case of a switch.
        if (proof == Proof::likeness &&
            (may_be_case(id, near) ||
             graph_.head(blocks_[id]).address == graph_.analysis().entry_point)) {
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

    void compare_dispatches(BlockId id, Surroundings& near) const {
        if (frames_.starts_function[id] && (blocks_[id].is_called || is_aligned(id))) {
            near.common_dispatch.reset();
            near.dispatches_differ = false;
        }
        if (blocks_[id].role == Role::code &&
            graph_.tail(blocks_[id]).flow == Flow::computed_jump) {
            const sframe_rule rule =
                frames_.at(id) != nullptr ? frame_after(id).rule() : sframe_rule{};
            near.dispatches_differ |=
                !same_rule(x86_64(), rule, near.common_dispatch.value_or(rule));
            near.common_dispatch = rule;
        }
    }

    void note(BlockId id, Surroundings& near) const {
        compare_dispatches(id, near);
        if (frames_.at(id) == nullptr) {
            // What follows can be a case of its jump.
            near.has_unsolved_dispatch |= blocks_[id].role == Role::code &&
                                          graph_.tail(blocks_[id]).flow == Flow::computed_jump;
            return;
        }
        near.has_unsolved_dispatch &= !frames_.starts_function[id];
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
        remember_dispatch(near.dispatches, frame);
        near.function_dispatches = true;
    }

    // The cases of a switch have the frame of its jump, and a landing pad that of a call.
    void adopt_orphans() {
        // Most cases follow their jump, but not all.
        for (const bool backwards : {false, true}) {
            frames_.start_pass();
            Surroundings near;
            for (BlockId turn = 0; turn < blocks_.size(); turn++) {
                const BlockId id = backwards ? blocks_.size() - 1 - turn : turn;
                if (is_unsolved(id) && has_only_jumps_to_it(id) && !awaits_jump(id)) {
                    adopt(id, near);
                }
                note(id, near);
            }
        }
    }

    void adopt(BlockId id, const Surroundings& near) {
        const auto stands = [&](Frame frame) {
            // A return at the right depth shows nothing about the other registers.
            if (frame.depth()) {
                frame.forget_spare_registers();
            }
            return attempt(id, frame, Proof::evidence, true);
        };
        if (std::ranges::any_of(near.dispatches, stands) ||
            (near.last_call != no_block && frames_.visit(near.last_call) &&
             stands(frame_after(near.last_call)))) {
            return;
        }
        // CFI can end before its function does.
        const sframe_rule* before =
            graph_.analysis().known.at(graph_.head(blocks_[id]).address - 1);
        const auto frame = before != nullptr ? Frame::from_rule(*before) : std::nullopt;
        if (frame && frame->depth() && same_rule(x86_64(), frame->rule(), *before)) {
            stands(*frame);
        }
    }

    // What is left never returns, or ends in a computed jump. Its neighbours have to decide.
    void guess_orphans() {
        frames_.start_pass();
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
            // It can be a case of any of its function's jumps.
            if ((near.has_unsolved_dispatch || near.dispatches_differ) && !is_aligned(id)) {
                continue;
            }
            if (!near.function_dispatches || near.dispatches.front().depth() == word) {
                try_entry(id, Proof::likeness, near);
            } else if (!ends_function && !near.dispatches_differ &&
                       !(is_aligned(id) && follows_exit(id))) {
                attempt(id, near.dispatches.front(), Proof::likeness, true);
            }
        }
    }

    bool attempt(BlockId id, const Frame& frame, Proof proof, bool adopted) {
        const std::optional<std::int32_t> depth = depths_.at_start[id];
        // A function that shares code has been given its depth from the other's.
        const bool trusts_depth = proof != Proof::none && !(may_spoil_ && saves_register(id));
        if (trusts_depth && depth && frame.depth() && *depth != *frame.depth()) {
            return false;
        }
        const Frames::Mark start = frames_.begin_trial();
        trial_ = {.proof = proof,
                  .must_restore_fp = adopted && (frame.rule().flags & rule_fp_undefined) == 0};
        frames_.solve(id, frames_.keep(frame));
        run_trial();

        const bool is_likely = proof == Proof::likeness && !trial_.misaligned &&
                               !trial_.lost_rule &&
                               (!trial_.met_other_frame || graph_.has_prologue(blocks_[id]));
        if (!trial_.failed && (proof == Proof::none || trial_.has_evidence || is_likely)) {
            return true;
        }
        frames_.undo(start);
        return false;
    }

    // A call may not come back after all, so what follows it waits for the jumps that lead there.
    void run_trial() {
        for (;;) {
            if (const std::optional<BlockId> id = frames_.next()) {
                trial_.failed = trial_.failed || !frames_.visit(*id);
                if (!trial_.failed) {
                    follow(*id);
                }
                continue;
            }
            if (returns_.empty()) {
                return;
            }
            const auto [id, frame] = returns_.front();
            returns_.pop();
            if (!trial_.failed && !would_lose_rule(id, frames_[frame])) {
                flow_into(id, frame);
            }
        }
    }

    bool would_lose_rule(BlockId id, const Frame& arriving) const {
        const Frame* present = frames_.at(id);
        if (present == nullptr || *present == arriving) {
            return false;
        }
        Frame common = *present;
        common.meet(arriving);
        // Only a frame pointer lets one place be reached at two depths.
        const bool has_two_depths = present->depth() && arriving.depth() && !common.depth();
        return (!common.has_rule() || (has_two_depths && common.rule().cfa.base != rbp)) &&
               (present->has_rule() || arriving.has_rule());
    }

    void flow_into(BlockId id, FrameId frame) {
        const Frame* present = frames_.at(id);
        if (present == nullptr) {
            return frames_.solve(id, frame);
        }
        // A guess must not spoil what was solved before it. But where its own paths disagree, as
        // in a loop that pushes, they would under any guess, and only the blocks from there on
        // lose.
        const bool is_older = frames_.is_older(id);
        if (trial_.proof != Proof::none && !may_spoil_ && is_older &&
            would_lose_rule(id, frames_[frame])) {
            trial_.failed = true;
            return;
        }
        Frame common = *present;
        common.meet(frames_[frame]);
        trial_.has_evidence |= is_older && common.has_rule();
        frames_.narrow(id, common, frame);
    }

    void expect_depth(const Frame& frame, std::int64_t depth) {
        if (frame.depth()) {
            trial_.failed |=
                frame.depth() != depth || (trial_.must_restore_fp && !frame.has_restored_fp());
            trial_.has_evidence = true;
        }
    }

    void jump_to(BlockId id, std::uint64_t address, FrameId frame) {
        if (id != no_block && blocks_[id].is_called) {
            const Frame& leaving = frames_[frame];
            expect_depth(leaving, leaving.has_ra_on_top() ? leaving.depth().value_or(word) : word);
        } else if (id != no_block) {
            if (blocks_[id].role == Role::code || blocks_[id].role == Role::padding) {
                flow_into(id, frame);
            }
        } else if (const sframe_rule* rule = graph_.analysis().known.at(address)) {
            const Judgement judgement = frames_[frame].judge(*rule);
            trial_.failed |= judgement.cfa == Truth::wrong || judgement.fp == Truth::wrong;
            trial_.has_evidence |= judgement.cfa == Truth::right;
        }
    }

    FrameId frame_if_equal(std::span<const Instruction> code, FrameId frame) {
        const Instruction& test = code[code.size() > 1 ? code.size() - 2 : 0];
        if (code.back().flow != Flow::branch_if_unequal || test.effect != Effect::compare ||
            (test.to != rsp && test.from != rsp)) {
            return frame;
        }
        Frame equal = frames_[frame];
        equal.assume_sp_equals(test.to == rsp ? test.from : test.to);
        return frames_.keep(equal);
    }

    void follow(BlockId id) {
        const Block& block = blocks_[id];
        const Instruction& last = graph_.tail(block);
        const Frame after = frame_after(id);
        const FrameId frame = frames_.keep_after(id, after);
        if (trial_.proof == Proof::likeness && !after.has_rule()) {
            (frames_.at(id)->has_rule() ? trial_.lost_rule : trial_.met_other_frame) = true;
        }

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
    bool may_spoil_ = false;
    Frames frames_;

    Trial trial_;
    std::queue<std::pair<BlockId, FrameId>> returns_;  // after a call, with its frame
};

}  // namespace

Frames solve_unknown_code(const Graph& graph) {
    return Solver(graph).solve_unknown_code();
}

}  // namespace sframe::x86
