// SPDX-License-Identifier: GPL-2.0-or-later
// Follows the instructions of one function that has rules, to find the frame at each.
//
// The rules are the guide where the instructions are none: they give the frame of code that only
// a table or an exception leads to, and of code on another stack. Each such start is a trial.
#pragma once

#include "rules/arch/explorer.hpp"

namespace sframe {

template <typename Isa>
class Follower {
public:
    using Frame = typename Isa::Frame;

    static constexpr std::size_t max_bytes = 4 << 20;  // this bounds its memory

    Follower(const KnownFunction& function, const RuleMap& planted)
        : range_(function.code.range()),
          entry_(first_to_run(
              [](auto... arguments) { return Isa::summarise(Isa::decode(arguments...)); },
              function)),
          function_(function),
          explorer_(function, planted) {}

    // False if it is too much work.
    bool run() {
        enter();
        for (std::uint64_t address = range_.start;
             address < range_.end && !explorer_.has_given_up();) {
            settle();
            address = adopt(address);
        }
        settle();
        return !explorer_.has_given_up();
    }

    // Null where no path leads.
    const Frame* frame_before(std::uint64_t address) const {
        return explorer_.frame_before(address);
    }
    Standing standing_at(std::uint64_t address) const { return explorer_.standing_at(address); }

private:
    static constexpr std::size_t dispatches_of_an_interpreter = 64;

    // The frames that code can have if a computed jump leads to it.
    struct Cases {
        std::vector<Frame> frames;
        std::optional<Frame> likely;  // what those that come into question have in common
    };

    enum class Needs { evidence, consistency, nothing };

    void enter() {
        if (!explorer_.is_open(entry_)) {
            return;
        }
        const sframe_rule& rule = explorer_.rule_at(entry_);
        if (is_entry_rule(Isa::arch(), rule)) {
            const Frame entry = Isa::entry_frame(function_.code);
            if (!attempt(entry_, entry, Needs::consistency)) {
                attempt(entry_, entry, Needs::nothing);
            }
            return;
        }
        // CFI that names another register as its return column does so from the function's start.
        if (rule.ra.how == SFRAME_VALUE && Frame::at_entry().judge(rule).cfa == Truth::right &&
            attempt(entry_, Frame::at_entry(), Needs::evidence)) {
            return;
        }
        // The cold part of a function starts with its frame, and its first rule says so.
        const std::optional<Frame> given = Frame::from_rule(rule);
        if (given && !attempt(entry_, *given, Needs::consistency) &&
            !attempt(entry_, Frame::at_entry(), Needs::evidence)) {
            attempt(entry_, *given, Needs::nothing);
        }
    }

    // Code that has set SP from an unknown value has the frame of its rule only if it goes on to
    // return with that.
    void settle() {
        while (!explorer_.has_given_up() &&
               !(leads_.subroutines.empty() && leads_.switches.empty())) {
            const bool is_subroutine = !leads_.subroutines.empty();
            std::vector<std::uint64_t>& list = is_subroutine ? leads_.subroutines : leads_.switches;
            const std::uint64_t address = list.back();
            list.pop_back();
            const Frame* present = frame_before(address);
            if (!explorer_.is_open(address) || !tried_.insert(address).second) {
                continue;
            }
            if (is_subroutine && present == nullptr) {
                attempt(address, Frame::at_entry(), Needs::evidence);
            } else if (present != nullptr && !present->knows_cfa()) {
                rescue(address, *present);
            }
        }
    }

    // A return does not show whether FP is right.
    void rescue(std::uint64_t address, const Frame& present) {
        sframe_rule rule = explorer_.rule_at(address);
        if (rule.fp.how == SFRAME_SAME && needs_mending(present.judge(rule).fp)) {
            rule.flags |= rule_fp_undefined;
        }
        if (const std::optional<Frame> given = Frame::from_rule(rule)) {
            is_rescue_ = true;
            attempt(address, *given, Needs::evidence);
            is_rescue_ = false;
        }
    }

    // Gives a frame to an instruction that no path has led to. Returns the next address to look at.
    std::uint64_t adopt(std::uint64_t address) {
        const Step step = Isa::summarise(explorer_.decode(address));
        const bool is_orphan = frame_before(address) == nullptr && explorer_.is_open(address) &&
                               step.kind != Step::padding && step.kind != Step::trap;
        if (step.kind == Step::invalid || (is_orphan && !start_orphan(address))) {
            return skip_data(address);
        }
        return address + step.length;
    }

    std::uint64_t skip_data(std::uint64_t address) const {
        const RuleMap& rules = function_.rules;
        const std::uint64_t end = std::min(range_.end, rules[rules.first_from(address)].end);
        for (address++; address < end && frame_before(address) == nullptr;) {
            address++;
        }
        return address;
    }

    // What an epilogue has left behind says nothing of the code that a tail call leads to.
    Frame frame_at_dispatch(std::uint64_t address) const {
        const Frame& frame = *frame_before(address);
        return is_entry_rule(Isa::arch(), frame.rule()) ? Frame::at_entry() : frame;
    }

    // False if it is data.
    bool start_orphan(std::uint64_t address) {
        sframe_rule rule = explorer_.rule_at(address);
        rule.flags |= has_lost_dispatch_ && rule.fp.how == SFRAME_SAME ? rule_fp_undefined : 0;
        const std::optional<Frame> given = Frame::from_rule(rule);
        if (!given) {
            return true;
        }
        const Cases cases =
            explorer_.is_fresh_start(address) ? Cases{} : find_cases(explorer_.rule_at(address));
        std::vector<Frame> guesses{*given,
                                   Frame::at_entry()};  // one FDE can hold several functions
        guesses.insert(guesses.end(), cases.frames.begin(), cases.frames.end());
        const auto contradicts_rule = [&](const Frame& frame) {
            return frame.judge(rule).cfa != Truth::right;
        };
        is_ambiguous_ = std::ranges::any_of(cases.frames, contradicts_rule);
        if (is_ambiguous_ && start_with_proof(address, guesses)) {
            return true;
        }
        if (cases.likely &&
            attempt(address, *cases.likely, Needs::consistency,
                    cases.likely->knows_cfa() ? Standing::likely : Standing::worthless)) {
            return true;
        }
        const bool is_disputed = cases.likely && contradicts_rule(*cases.likely);
        return attempt(address, *given, Needs::consistency,
                       is_disputed ? Standing::worthless : Standing::trusted) ||
               start_with_proof(address, guesses) || attempt(address, *given, Needs::nothing);
    }

    // While the rules at the jumps are right, a case belongs to those that have its rule. After
    // that it can belong to any.
    Cases find_cases(const sframe_rule& rule) const {
        Cases cases;
        const bool are_rules_right = std::ranges::all_of(dispatches_, [&](std::uint64_t dispatch) {
            return is_ignored(dispatch) ||
                   frame_before(dispatch)->judge(explorer_.rule_at(dispatch)).cfa == Truth::right;
        });
        for (const std::uint64_t dispatch : dispatches_) {
            if (is_ignored(dispatch)) {
                continue;
            }
            cases.frames.push_back(frame_at_dispatch(dispatch));
            if (!are_rules_right || same_bytes(explorer_.rule_at(dispatch), rule)) {
                add_to(cases.likely, cases.frames.back());
            }
        }
        return cases;
    }

    // In an interpreter, code that has taken SP from its state goes on to the same cases as the
    // many other jumps do.
    bool is_ignored(std::uint64_t dispatch) const {
        return sure_dispatches_ >= dispatches_of_an_interpreter &&
               !frame_before(dispatch)->knows_cfa();
    }

    static void add_to(std::optional<Frame>& common, const Frame& frame) {
        if (common) {
            common->meet(frame);
        } else {
            common = frame;
        }
    }

    // A return proves only what it uses. If it takes SP from another register, several guesses can
    // pass, and only what they have in common is known.
    bool start_with_proof(std::uint64_t address, std::span<const Frame> guesses) {
        std::optional<Frame> common;
        for (const Frame& guess : guesses) {
            if (const auto start = find_trial(address, guess, Needs::evidence)) {
                explorer_.undo(*start);
                add_to(common, guess);
            }
        }
        return common && attempt(address, *common, Needs::consistency, Standing::likely);
    }

    bool is_proven(std::uint64_t start) const {
        return start == entry_ || (outcome_.has_evidence && !(is_rescue_ && outcome_.loses_cfa));
    }

    // Leaves the first trial that meets the need in force, and returns where it began.
    std::optional<typename Trials<Frame>::Mark> find_trial(std::uint64_t address,
                                                           const Frame& frame, Needs needs) {
        for (const Calls calls : {Calls::keep_sp, Calls::pop_arguments, Calls::may_not_return}) {
            // It would let a wrong guess pass.
            if (calls == Calls::pop_arguments && address != entry_) {
                continue;
            }
            const auto start = explorer_.begin_trial();
            outcome_ = explorer_.run_trial(address, frame, calls, is_rescue_);
            const bool is_met =
                needs == Needs::evidence
                    ? outcome_.is_consistent() && outcome_.has_evidence && is_proven(address)
                    : outcome_.is_consistent() || needs == Needs::nothing;
            if (is_met && (is_proven(address) || !outcome_.meets_data)) {
                return start;
            }
            explorer_.undo(start);
            if (!outcome_.returns_wrongly() || needs == Needs::nothing) {
                break;
            }
        }
        return std::nullopt;
    }

    bool attempt(std::uint64_t address, const Frame& frame, Needs needs,
                 Standing if_unproven = Standing::trusted) {
        if (!find_trial(address, frame, needs)) {
            return false;
        }
        if (outcome_.is_consistent()) {
            const bool is_doubtful = is_ambiguous_ && outcome_.has_misfit_call;
            accept(is_proven(address) ? Standing::proven
                   : is_doubtful      ? Standing::worthless
                                      : if_unproven);
        } else {
            accept(address == entry_ && !outcome_.pops_too_much ? Standing::unsure
                                                                : Standing::worthless);
        }
        return true;
    }

    void accept(Standing standing) {
        explorer_.keep_trial(standing);
        if (standing == Standing::worthless) {
            has_lost_dispatch_ |= !outcome_.leads.dispatches.empty();
            return;
        }
        leads_.subroutines.insert(leads_.subroutines.end(), outcome_.leads.subroutines.begin(),
                                  outcome_.leads.subroutines.end());
        leads_.switches.insert(leads_.switches.end(), outcome_.leads.switches.begin(),
                               outcome_.leads.switches.end());
        for (const std::uint64_t address : outcome_.leads.dispatches) {
            std::erase_if(dispatches_, [&](std::uint64_t other) {
                return frame_at_dispatch(other) == frame_at_dispatch(address);
            });
            remember_dispatch(dispatches_, address);
            sure_dispatches_ +=
                frame_before(address)->judge(explorer_.rule_at(address)).cfa == Truth::right ? 1
                                                                                             : 0;
        }
    }

    const Range range_;
    const std::uint64_t entry_;
    const KnownFunction& function_;
    Explorer<Isa> explorer_;
    Leads leads_;
    std::set<std::uint64_t> tried_;  // of the leads
    std::vector<std::uint64_t> dispatches_;
    std::size_t sure_dispatches_ = 0;
    bool has_lost_dispatch_ = false;  // with a frame of which nothing is known

    // About the current trial
    bool is_rescue_ = false;
    bool is_ambiguous_ = false;  // it is of an orphan that could have several frames
    Outcome outcome_;
};

}  // namespace sframe
