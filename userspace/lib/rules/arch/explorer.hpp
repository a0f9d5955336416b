// SPDX-License-Identifier: GPL-2.0-or-later
// Runs one trial at a time through a function that has rules: from an instruction and a frame,
// along every path. The Follower chooses the trials.
//
// An Isa has Frame, arguments, arch(), decode(), summarise(), entry_frame(), frame_at() and
// leave_probe_loop(). The last is for the way out of a loop that lowers SP until it equals a
// register.
#pragma once

#include <map>
#include <set>
#include <utility>

#include "rules/arch/analyser.hpp"
#include "rules/arch/judgement.hpp"
#include "rules/arch/trials.hpp"

namespace sframe {

// How far the frames that a trial found can be believed.
enum class Standing : std::uint8_t {
    proven,
    likely,     // nothing contradicts them, but the bytes could be data
    trusted,    // likewise, and only a rule says that they are right
    unsure,     // where they differ from the rules, either could be right
    worthless,  // the start was wrong, so even a rule that agrees with them is
};

// What a call is taken to do, when the plain reading leads to a return at a wrong depth.
enum class Calls {
    keep_sp,
    pop_arguments,   // as under LLVM's tailcc
    may_not_return,  // so SP is not known after one, unless the rule gives it
};

// What a trial finds for later ones to start from.
struct Leads {
    std::vector<std::uint64_t> subroutines;
    std::vector<std::uint64_t> switches;  // where code goes on after it has lost its stack
    std::vector<std::uint64_t> dispatches;
};

struct Outcome {
    bool has_evidence = false;  // it returns, or joins older code, with the right frame
    bool meets_data = false;
    bool meets_other_frame = false;
    bool pops_too_much = false;
    bool pops_too_little = false;
    bool loses_cfa = false;
    bool has_misfit_call = false;  // either it never returns, or the start was wrong
    Leads leads;

    bool returns_wrongly() const { return pops_too_much || pops_too_little; }
    bool is_consistent() const { return !meets_other_frame && !returns_wrongly(); }
};

template <typename Isa>
class Explorer {
public:
    using Frame = typename Isa::Frame;

    Explorer(const KnownFunction& function, const RuleMap& planted)
        : function_(function),
          range_(function.code.range()),
          planted_(planted),
          frames_(range_.size()) {}

    // Null where no path leads.
    const Frame* frame_before(std::uint64_t address) const { return frames_.at(node(address)); }
    Standing standing_at(std::uint64_t address) const {
        return standings_.at(frames_.trial_that_solved(node(address)));
    }

    bool is_fresh_start(std::uint64_t address) const { return fresh_starts_.contains(address); }
    bool has_given_up() const { return gave_up_; }

    static std::int64_t entry_depth() { return -Isa::arch().abi.fixed_ra; }
    const sframe_rule& rule_at(std::uint64_t address) const { return *function_.rules.at(address); }
    auto decode(std::uint64_t address) const {
        return Isa::decode(function_.code, address, function_.is_linked);
    }

    bool is_open(std::uint64_t address) const {
        return range_.contains(address) && rule_at(address).kind == SFRAME_RULE_STEP &&
               (planted_.at(address) == nullptr ||
                Isa::summarise(decode(address)).kind == Step::dispatch);
    }

    typename Trials<Frame>::Mark begin_trial() { return frames_.begin_trial(); }
    void undo(typename Trials<Frame>::Mark start) { frames_.undo(start); }
    void keep_trial(Standing standing) { standings_[frames_.trial()] = standing; }

    // A call may not come back, so what follows it waits for the jumps that lead there.
    // A rescue may replace frames that have lost the CFA.
    Outcome run_trial(std::uint64_t address, const Frame& frame, Calls calls, bool is_rescue) {
        outcome_ = {};
        is_rescue_ = is_rescue;
        frames_.solve(node(address), frames_.keep(frame));
        for (;;) {
            if (const std::optional<Node> next = frames_.next()) {
                gave_up_ |= !frames_.visit(*next) || frames_.count_frames() > max_frames;
                if (!gave_up_) {
                    follow(range_.start + *next);
                }
            } else if (!calls_.empty()) {
                come_back(calls_.extract(calls_.begin()).value(), calls);
            } else {
                return std::move(outcome_);
            }
        }
    }

private:
    Node node(std::uint64_t address) const { return address - range_.start; }

    void follow(std::uint64_t address) {
        const auto instruction = decode(address);
        const Step step = Isa::summarise(instruction);
        Frame frame = *frame_before(address);
        if (step.kind == Step::ret) {
            return expect_return(frame);
        }
        if (step.kind == Step::call) {
            calls_.insert(address);
            if (range_.contains(step.target) && step.target != range_.start) {
                outcome_.leads.subroutines.push_back(step.target);
            }
            return;
        }
        outcome_.meets_data |= step.kind == Step::invalid;
        frame.step(instruction);
        if (step.falls_through()) {
            pass(address, step, frame, address + step.length);
        }
        // A jump out of the function can lead to a retpoline.
        if (step.kind == Step::dispatch ||
            (step.kind == Step::jump && !range_.contains(step.target) &&
             frame.depth() != entry_depth())) {
            outcome_.leads.dispatches.push_back(address);
        } else if (step.kind == Step::branch || step.kind == Step::jump) {
            pass(address, step, frame, step.target);
        }
    }

    void expect_return(const Frame& frame) {
        if (frame.depth() == entry_depth()) {
            outcome_.has_evidence = true;
        } else if (frame.depth()) {
            (frame.depth() < entry_depth() ? outcome_.pops_too_much : outcome_.pops_too_little) =
                true;
        }
    }

    void come_back(std::uint64_t call, Calls calls) {
        const auto instruction = decode(call);
        const std::uint64_t next = instruction.end();
        std::uint64_t follower = next;
        Step step;
        for (; is_open(follower); follower += step.length) {
            step = Isa::summarise(decode(follower));
            if (step.kind != Step::padding) {
                break;
            }
        }
        if (!is_open(follower) || !same_bytes(rule_at(call), rule_at(follower))) {
            return;
        }
        Frame frame = *frame_before(call);
        frame.step(instruction);
        // Assembly knows its subroutines, so its rule can count from a scratch register.
        if (const unsigned base = rule_at(call).cfa.base; base != Isa::arch().abi.sp) {
            frame.copy_register(base, *frame_before(call));
        }
        if (calls == Calls::pop_arguments) {
            frame.raise_sp(bytes_popped_before(follower, frame));
        } else if (calls == Calls::may_not_return && rule_at(next).cfa.base != Isa::arch().abi.sp) {
            frame.forget_sp();
        }
        const Frame* present = frame_before(follower);
        if (present == nullptr || !is_other_frame(*present, frame)) {
            arrive(next, frames_.keep_after(node(call), frame));
        } else {
            outcome_.has_misfit_call = true;
        }
    }

    // The caller of a function that pops lowers SP again at once, or else goes straight on to
    // return.
    std::int32_t bytes_popped_before(std::uint64_t address, const Frame& frame) const {
        constexpr int max_steps = 16;
        Step step = Isa::summarise(decode(address));
        if (step.base == Step::no_register && step.growth > 0 &&
            range_.contains(address + step.length) &&
            same_bytes(rule_at(address), rule_at(address + step.length))) {
            return step.growth;
        }
        std::int64_t excess = frame.depth().value_or(0) - entry_depth();
        for (int count = 0; count < max_steps && step.kind == Step::next && !step.sets_sp;
             count++) {
            excess += step.growth;
            address += step.length;
            step = range_.contains(address) ? Isa::summarise(decode(address))
                                            : Step{.kind = Step::trap};
        }
        return step.kind == Step::ret && frame.depth() && std::in_range<std::uint16_t>(excess)
                   ? excess
                   : 0;
    }

    static bool is_other_frame(const Frame& one, const Frame& other) {
        Frame common = one;
        common.meet(other);
        return (one.knows_cfa() && other.knows_cfa() && !common.knows_cfa()) ||
               (one.depth() && other.depth() && !common.depth());
    }

    void pass(std::uint64_t from, const Step& step, Frame frame, std::uint64_t to) {
        if (!is_open(to)) {
            return;
        }
        const sframe_rule& old_rule = rule_at(from);
        const sframe_rule& rule = rule_at(to);
        const bool loses_sp = step.sets_sp && !frame.depth();
        if (step.kind == Step::branch && step.target < from && to > from) {
            Isa::leave_probe_loop(function_.code, from, frame);
        }
        if (has_plain_cfa(rule) && rule.cfa.base == Isa::arch().abi.fp &&
            rule.cfa.base != old_rule.cfa.base) {
            frame.allow_outlined_prologue(rule.cfa.offset);
        }
        const bool is_next = to == from + step.length || !frame.knows_cfa();
        if (&old_rule != &rule && is_next &&
            !needs_mending(frame_before(from)->judge(old_rule).cfa) &&
            starts_afresh(old_rule, rule, frame, loses_sp)) {
            fresh_starts_.insert(to);
            return;
        }
        if (loses_sp && !frame.knows_cfa()) {
            outcome_.loses_cfa = true;
            outcome_.leads.switches.push_back(to);
        }
        // A register can come back from a place that is not followed.
        const sframe_abi& abi = Isa::arch().abi;
        for (const auto& [reg, place] :
             {std::pair(abi.fp, &sframe_rule::fp), std::pair(abi.ra, &sframe_rule::ra)}) {
            if (step.writes_register(reg) && (rule.*place).how == SFRAME_SAME &&
                (old_rule.*place).how != SFRAME_SAME) {
                frame.assume_restored(reg);
            }
        }
        if (step.kind != Step::next) {
            frame.forget_constants();
        }
        arrive(to, frames_.keep_after(node(from), frame));
    }

    // Whether rules that were right so far take up, on purpose, a CFA of which the frame knows
    // nothing.
    static bool starts_afresh(const sframe_rule& old_rule, const sframe_rule& rule,
                              const Frame& frame, bool loses_sp) {
        const bool has_new_base =
            rule.cfa.base != old_rule.cfa.base || rule.cfa.how != old_rule.cfa.how;
        if (!has_new_base && !(loses_sp && differences(Isa::arch(), old_rule, rule).cfa)) {
            return false;
        }
        const Truth cfa = frame.judge(rule).cfa;
        return cfa == Truth::unknown ? !frame.knows_cfa()
                                     : cfa == Truth::lost || (cfa == Truth::wrong && loses_sp);
    }

    void arrive(std::uint64_t address, FrameId id) {
        const Node to = node(address);
        const Frame* present = frames_.at(to);
        if (present == nullptr || (is_rescue_ && frames_.is_older(to) && !present->knows_cfa())) {
            return frames_.solve(to, id);
        }
        const bool is_proof = frames_.is_older(to) && standing_at(address) == Standing::proven;
        if (frames_.is_older(to) && is_other_frame(*present, frames_[id])) {
            // Two frames can name one realigned stack differently.
            const sframe_rule& rule = rule_at(address);
            const bool agree = present->judge(rule).cfa == Truth::right &&
                               frames_[id].judge(rule).cfa == Truth::right;
            outcome_.has_evidence |= agree && is_proof;
            outcome_.meets_other_frame |= !agree;
            return;
        }
        Frame common = *present;
        common.meet(frames_[id]);
        outcome_.has_evidence |= is_proof && common.knows_cfa();
        frames_.narrow(to, common, id);
    }

    static constexpr std::size_t max_frames = 1 << 17;  // this bounds its memory

    const KnownFunction& function_;
    const Range range_;
    const RuleMap& planted_;
    Trials<Frame> frames_;
    std::map<std::uint32_t, Standing> standings_;  // of the trials that stand
    std::set<std::uint64_t> fresh_starts_;  // no path is followed into these, but they are no cases
    bool gave_up_ = false;

    // About the current trial
    bool is_rescue_ = false;
    Outcome outcome_;
    std::set<std::uint64_t> calls_;
};

}  // namespace sframe
