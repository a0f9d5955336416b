// SPDX-License-Identifier: GPL-2.0-or-later
#include "rules/arch/arm64/solver.hpp"

#include <algorithm>
#include <map>

#include "rules/arch/arm64/patterns.hpp"

namespace sframe::a64 {
namespace {

// What a trial needs in order to stand.
enum class Proof {
    evidence,     // it saves LR, returns, or joins code that has the same frame
    consistency,  // it meets no contradiction
    none,         // it is called, so its rules hold for as long as there are any
};

// How what follows the calls of one function has fitted the callers' frames.
struct Callee {
    std::uint32_t calls = 0;
    std::uint32_t misfits = 0;

    // Code after a call that never returns often fits all the same.
    bool may_return() const { return misfits * 8 < calls; }
};
using Callees = std::map<std::uint64_t, Callee>;

class Solver {
public:
    // `callees` gains what this run finds, and `earlier` is what another found.
    Solver(const Graph& graph, Callees& callees, const Callees& earlier)
        : graph_(graph),
          blocks_(graph.blocks),
          callees_(callees),
          earlier_(earlier),
          frames_(blocks_.size()) {}

    Frames solve_unknown_code() && {
        enter_called_blocks(Proof::consistency);
        // A function or a case can start with a loop, and so be jumped to.
        for (const bool may_be_jumped_to : {false, true}) {
            for_each_orphan(may_be_jumped_to, [&](BlockId id) {
                return try_entry(id, Proof::evidence) || adopt(id);
            });
        }
        enter_called_blocks(Proof::none);
        for_each_orphan(false, [&](BlockId id) { return guess(id); });
        return std::move(frames_);
    }

private:
    struct Mark {
        Frames::Mark frames;
        std::size_t returns;
        bool has_evidence;
    };

    bool is_unsolved(BlockId id) const {
        return id != no_block && blocks_[id].role == Role::code && frames_.at(id) == nullptr;
    }

    void enter_called_blocks(Proof proof) {
        frames_.start_pass();
        for (BlockId id = 0; id < blocks_.size(); id++) {
            if (blocks_[id].is_called && is_unsolved(id)) {
                try_entry(id, proof);
            }
        }
    }

    template <typename Solve>
    void for_each_orphan(bool may_be_jumped_to, Solve solve) {
        frames_.start_pass();
        next_solved_ = 0;
        for (BlockId id = 0; id < blocks_.size(); id++) {
            const Block& block = blocks_[id];
            if (id == 0 || blocks_[id - 1].part != block.part) {
                dispatches_.clear();
                last_call_.reset();
            }
            const bool is_reached = may_be_jumped_to ? block.is_fallen_into && !block.is_jumped_to
                                                     : block.is_fallen_into || block.is_jumped_to;
            if (is_unsolved(id) && !is_reached) {
                solve(id);
            }
            note(id);
        }
    }

    // Remembers the frames that a later orphan can have.
    void note(BlockId id) {
        if (frames_.at(id) == nullptr) {
            return;
        }
        function_dispatches_ &= !frames_.starts_function[id];
        const Instruction last = graph_.tail(blocks_[id]);
        if (last.is_call()) {
            last_call_ = frame_after(id);
        } else if (last.flow == Flow::computed_jump && last.from != ip0 && last.from != ip1) {
            const Frame frame = frame_after(id);
            if (frame.can_return_by(lr)) {
                return;
            }
            remember_dispatch(dispatches_, frame);
            function_dispatches_ = true;
        }
    }

    bool try_entry(BlockId id, Proof proof) {
        const Block& block = blocks_[id];
        // A program's first instruction has no return address.
        if (block.start == graph_.analysis.entry_point && !block.is_called) {
            proof = Proof::evidence;
        }
        const bool stands = attempt(id, Frame::at_entry(), proof);
        const Region code = graph_.part_of(block).part(block);
        frames_.starts_function[id] = stands && skip_landing_pad(code, block.start) != block.end;
        return stands;
    }

    // The cases of a switch have the frame of its jump, and a landing pad that of a call. CFI can
    // end before its function does, and a linker can move an instruction out into a veneer.
    bool adopt(BlockId id) {
        const auto stands = [&](const std::optional<Frame>& frame) {
            return frame && attempt(id, *frame, Proof::evidence);
        };
        const auto frame_known_at = [&](std::uint64_t address) {
            const sframe_rule* rule = graph_.analysis.known.at(address);
            return rule != nullptr ? Frame::from_rule(*rule) : std::nullopt;
        };
        const Instruction last = graph_.tail(blocks_[id]);
        return std::ranges::any_of(dispatches_, stands) || stands(last_call_) ||
               stands(frame_known_at(blocks_[id].start - 1)) ||
               (last.flow == Flow::jump && stands(frame_known_at(last.target())));
    }

    // What is left never returns, or ends in a computed jump. Its neighbours have to decide.
    bool guess(BlockId id) {
        for (next_solved_ = std::max(next_solved_, id);
             next_solved_ < blocks_.size() && frames_.at(next_solved_) == nullptr;) {
            next_solved_++;
        }
        if (!function_dispatches_ || dispatches_.empty()) {
            return try_entry(id, Proof::consistency);
        }
        return next_solved_ < blocks_.size() && !frames_.starts_function[next_solved_] &&
               attempt(id, dispatches_.front(), Proof::consistency);
    }

    Frame frame_after(BlockId id) const {
        const Block& block = blocks_[id];
        Frame frame = *frames_.at(id);
        for (std::uint64_t at = block.start; at < block.end; at += instruction_bytes) {
            frame.step(graph_.at(block, at));
        }
        frame.forget_constants();
        return frame;
    }

    Mark mark() const { return {frames_.mark(), returns_.size(), has_evidence_}; }

    void undo(const Mark& to) {
        frames_.undo(to.frames);
        returns_.resize(to.returns);
        has_evidence_ = to.has_evidence;
    }

    bool attempt(BlockId id, const Frame& frame, Proof proof) {
        frames_.begin_trial();
        returns_.clear();
        has_evidence_ = false;
        const Mark start = mark();
        tolerates_losses_ = proof == Proof::none;
        const bool is_consistent = explore(id, blocks_[id].start, frames_.keep(frame));

        // A callee may never return. So what follows a call comes last, as a trial of its own.
        tolerates_losses_ = false;
        std::vector<std::pair<BlockId, bool>> fits;
        for (std::size_t next = 0; is_consistent && next < returns_.size(); next++) {
            const Mark before = mark();
            const auto [caller, after] = returns_[next];
            fits.emplace_back(caller, explore(blocks_[caller].next, blocks_[caller].end, after));
            if (!fits.back().second) {
                undo(before);
            }
        }
        if (!is_consistent || (!has_evidence_ && proof == Proof::evidence)) {
            undo(start);
            return false;
        }
        for (const auto& [caller, has_fitted] : fits) {
            if (const Instruction call = graph_.tail(blocks_[caller]); call.flow == Flow::call) {
                Callee& callee = callees_[call.target()];
                callee.calls++;
                callee.misfits += has_fitted ? 0 : 1;
            }
        }
        return true;
    }

    bool may_come_back(const Block& block, const Instruction& call) const {
        const auto callee = call.flow == Flow::call ? earlier_.find(call.target()) : earlier_.end();
        return (callee == earlier_.end() || callee->second.may_return()) &&
               block.next != no_block && blocks_[block.next].part == block.part;
    }

    // Follows all that does not lie behind a call. False at a contradiction.
    bool explore(BlockId id, std::uint64_t address, FrameId frame) {
        bool is_consistent = go_to(id, address, frame);
        while (const std::optional<BlockId> next = frames_.next()) {
            is_consistent =
                is_consistent && frames_.visit(*next) && (follow(*next) || tolerates_losses_);
        }
        return is_consistent;
    }

    bool go_to(BlockId id, std::uint64_t address, FrameId frame) {
        const Frame arriving = frames_[frame];
        if (id == no_block) {
            const sframe_rule* rule = graph_.analysis.known.at(address);
            const Judgement judgement =
                rule != nullptr && arriving.has_rule() ? arriving.judge(*rule) : Judgement{};
            has_evidence_ |= judgement.cfa == Truth::right && judgement.ra == Truth::right;
            return !judgement.is_wrong() && graph_.analysis.is_code(address);
        }
        if (blocks_[id].role != Role::code) {
            return true;
        }
        if (frames_.at(id) == nullptr) {
            frames_.solve(id, frame);
            return true;
        }
        Frame common = *frames_.at(id);
        common.meet(arriving);
        const bool has_rule = common.has_rule();
        // A trial that has lost its way must not spoil what others have solved.
        if (!has_rule && (!tolerates_losses_ || frames_.is_older(id))) {
            return false;
        }
        has_evidence_ |= frames_.is_older(id);
        frames_.narrow(id, common, frame);
        return true;
    }

    bool follow(BlockId id) {
        const Block& block = blocks_[id];
        Frame after = *frames_.at(id);
        const bool had_saved_lr = after.ra_slot().has_value();
        Instruction last;
        for (std::uint64_t at = block.start; at < block.end; at += instruction_bytes) {
            last = graph_.at(block, at);
            if (after.is_contradicted_by(last)) {
                return false;
            }
            after.step(last);
        }
        after.forget_constants();
        if (!after.has_rule() && !tolerates_losses_) {
            return false;
        }
        has_evidence_ |= !had_saved_lr && after.ra_slot();
        const FrameId frame = frames_.keep_after(id, after);

        // A system call too can be the last instruction of a function.
        if (last.is_call() || last.flow == Flow::system_call) {
            if (may_come_back(block, last)) {
                returns_.emplace_back(id, frame);
            }
            return last.flow != Flow::call || graph_.analysis.is_code(last.target());
        }
        if (last.flow == Flow::ret) {
            has_evidence_ = true;
            return after.can_return_by(last.from);
        }
        if (last.flow == Flow::computed_jump) {
            has_evidence_ |= after.can_return_by(
                last.from == ip0 || last.from == ip1 ? std::uint8_t{lr} : last.from);
        }
        const bool falls = !last.falls_through() || go_to(block.next, block.end, frame);
        const bool jumps = !last.has_target() || go_to(block.target, last.target(), frame);
        return falls && jumps && last.flow != Flow::invalid;
    }

    const Graph& graph_;
    const std::vector<Block>& blocks_;
    Callees& callees_;
    const Callees& earlier_;
    Frames frames_;

    // Of the solved code before an orphan.
    std::vector<Frame> dispatches_;     // at computed jumps, the nearest first
    bool function_dispatches_ = false;  // whether the nearest is in the current function
    std::optional<Frame> last_call_;
    BlockId next_solved_ = 0;

    bool has_evidence_ = false;
    bool tolerates_losses_ = false;
    std::vector<std::pair<BlockId, FrameId>> returns_;  // calls, with the frame after each
};

}  // namespace

Frames solve_unknown_code(const Graph& graph) {
    // The first run shows which callees never return.
    Callees first;
    Callees second;
    Solver(graph, first, {}).solve_unknown_code();
    return Solver(graph, second, first).solve_unknown_code();
}

}  // namespace sframe::a64
