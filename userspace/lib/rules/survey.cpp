// SPDX-License-Identifier: GPL-2.0-or-later
// The proof is by induction: if one rule is right, and each instruction changes the rule as it
// changes the registers, then all are. A return pins the rule that it has.
#include "rules/survey.hpp"

#include <algorithm>
#include <utility>

#include "rules/save_finder.hpp"

namespace sframe {
namespace {

using Depth = std::optional<std::int64_t>;  // below the CFA

// What the straight code so far has done with FP or the link register.
struct Column {
    sframe_place sframe_rule::*place;
    unsigned reg;
    bool is_home = true;  // the register has the caller's value
    Depth stored = {};
};

class Surveyor {
public:
    Surveyor(const Analyser& analyser, const KnownFunction& function, Survey& survey)
        : analyser_(analyser),
          abi_(analyser.arch().abi),
          function_(function),
          range_(function.code.range()),
          survey_(survey),
          saves_(abi_),
          span_(function.first_span) {}

    void run() {
        enter_span();
        const std::uint64_t first = first_to_run(analyser_.read_step, function_);
        survey_.starts_as_function = is_entry_rule(analyser_.arch(), rule_of(first));
        start_afresh();
        for (std::uint64_t address = range_.start; address < range_.end;) {
            const Step step = analyser_.read_step(function_.code, address, function_.is_linked);
            address += step.length;
            take(step);
            if (address >= span_end_ && address < range_.end) {
                change_rule(address);
            } else if (is_unsettled_) {
                settle(*rule_);
            }
        }
        const std::uint32_t kept = abi_.saved_regs | 1U << abi_.fp | 1U << abi_.ra;
        survey_.spoils_scratch = (saves_.spoilt() & ~kept) != 0;
        survey_.saves = saves_.saves();
    }

private:
    enum class Reach { sure, maybe, none };

    void require(bool condition) { survey_.fits &= condition; }

    void enter_span() {
        const Span span = function_.rules[span_];
        rule_ = &span.rule;
        span_start_ = span.start;
        span_end_ = span.end;
        const auto is_plain = [](const sframe_place& place) {
            return place.how == SFRAME_SAME || is_in_frame(place);
        };
        require(rule_->kind == SFRAME_RULE_STEP && has_plain_cfa(*rule_) &&
                (rule_->cfa.base == abi_.sp || rule_->cfa.base == abi_.fp) && is_plain(rule_->fp) &&
                (abi_.fixed_ra != 0 ? is_in_frame(rule_->ra) && rule_->ra.offset == abi_.fixed_ra
                                    : is_plain(rule_->ra)) &&
                (rule_->cfa.base != abi_.sp || rule_->cfa.offset >= -abi_.fixed_ra));
    }

    Depth given_depth(const sframe_rule& rule, unsigned base) const {
        return rule.cfa.base == base && has_plain_cfa(rule) ? Depth(rule.cfa.offset) : std::nullopt;
    }

    // No instruction runs into the next, so all that is known there comes from its rule.
    void start_afresh() {
        sp_ = given_depth(*rule_, abi_.sp);
        fp_ = given_depth(*rule_, abi_.fp);
        for (Column& column : columns_) {
            const sframe_place& place = rule_->*column.place;
            column.is_home = place.how == SFRAME_SAME;
            column.stored = is_in_frame(place) ? Depth(-std::int64_t{place.offset}) : std::nullopt;
        }
        is_unsettled_ = false;
    }

    void change_rule(std::uint64_t address) {
        while (function_.rules[span_].end <= address) {
            span_++;
        }
        enter_span();
        require(span_start_ == address);
        if (reach_ == Reach::sure) {
            settle(*rule_);
        } else {
            start_afresh();
        }
    }

    void settle(const sframe_rule& rule) {
        if (reach_ == Reach::none) {
            return start_afresh();
        }
        require(agrees(rule, false));
        if (const Depth depth = given_depth(rule, abi_.sp)) {
            sp_ = depth;
        }
        counts_from_fp_ = false;
        is_unsettled_ = false;
    }

    // While the CFA counts from FP, SP is not followed through jumps. An epilogue can then give
    // it any depth, since the return that follows will test that.
    bool agrees(const sframe_rule& rule, bool is_jump) const {
        const Depth& base = rule.cfa.base == abi_.sp ? sp_ : fp_;
        const bool is_taken_up = !is_jump && rule.cfa.base == abi_.sp && counts_from_fp_ && !sp_;
        return (base == rule.cfa.offset || is_taken_up) &&
               std::ranges::all_of(columns_, [&](const Column& column) {
                   const sframe_place& place = rule.*column.place;
                   return place.how == SFRAME_SAME ? column.is_home
                                                   : column.stored == -std::int64_t{place.offset};
               });
    }

    void take(const Step& step) {
        counts_from_fp_ = rule_->cfa.base == abi_.fp;
        const Depth& base = step.base == abi_.sp ? sp_ : fp_;
        const bool stores = (step.base == abi_.sp || step.base == abi_.fp) && base;
        const Depth slot = stores ? Depth(*base - step.offset) : std::nullopt;
        saves_.add(step, sp_, slot, rule_->cfa.base == abi_.sp);
        if (slot) {
            store(step, *slot);
        }
        if (step.growth != 0 || step.sets_sp || (step.writes & followed_) != 0) {
            move_registers(step);
        }
        if (step.kind == Step::next) {
            reach_ = Reach::sure;
        } else if (step.kind != Step::padding) {
            transfer(step);
        }
    }

    void store(const Step& step, std::int64_t slot) {
        for (std::size_t index = 0; index < step.stored.size();
             index++, slot -= SFRAME_SLOT_BYTES) {
            const std::uint8_t reg = step.stored[index];
            if (index != 0 && reg == Step::no_register) {
                return;
            }
            for (Column& column : columns_) {
                if (reg == column.reg && column.is_home &&
                    (rule_->*column.place).how == SFRAME_SAME) {
                    column.stored = slot;
                } else if (column.stored == slot) {
                    column.stored.reset();
                    is_unsettled_ = true;
                }
            }
        }
    }

    void move_registers(const Step& step) {
        if (step.writes_register(abi_.fp)) {
            fp_ = step.sets_fp && sp_ ? Depth(*sp_ - step.offset) : std::nullopt;
        }
        for (Column& column : columns_) {
            // A slot that has been popped keeps its value only until the frame grows over it.
            if (step.growth > 0 && sp_ && column.stored > *sp_ &&
                is_in_frame(rule_->*column.place)) {
                column.stored.reset();
            }
            if (step.writes_register(column.reg)) {
                column.is_home = step.loads && column.stored;
            }
        }
        sp_ = sp_ && !step.sets_sp ? Depth(*sp_ + step.growth) : std::nullopt;
        is_unsettled_ = true;
    }

    void transfer(const Step& step) {
        survey_.has_special_code |= step.is_special;
        const bool is_inside = range_.contains(step.target);
        if (step.kind == Step::ret) {
            require(sp_ == -abi_.fixed_ra);
            survey_.pops = std::max(survey_.pops, step.pops);
        } else if (step.kind == Step::call) {
            if (!std::exchange(has_called_, true)) {
                survey_.saves_exception_registers = saves_.has_saved(0) && saves_.has_saved(1);
            }
            require((!is_inside || step.target == range_.start) && agrees(*rule_, false));
        } else if (is_inside) {
            require(agrees(rule_of(step.target), true));
        } else if (step.target != 0) {
            survey_.exits.push_back({step.target, given_depth(*rule_, abi_.sp)});
        }
        require(step.kind != Step::invalid);
        reach_ = step.kind == Step::branch ? Reach::sure
                 : step.kind == Step::call ? Reach::maybe
                                           : Reach::none;
        is_unsettled_ |= reach_ == Reach::none;
    }

    // Most jumps stay within one span, and the rest go to one that is near.
    const sframe_rule& rule_of(std::uint64_t address) const {
        const RuleMap& rules = function_.rules;
        constexpr int max_steps = 32;
        std::size_t index = span_;
        for (int steps = 0; steps < max_steps; steps++) {
            const Span span = rules[index];
            if (span.contains(address)) {
                return span.rule;
            }
            index += address < span.start ? -1 : 1;
        }
        return *rules.at(address);
    }

    const Analyser& analyser_;
    const sframe_abi& abi_;
    const KnownFunction& function_;
    const Range range_;
    const std::uint32_t followed_ = 1U << abi_.fp | 1U << abi_.ra;
    Survey& survey_;
    SaveFinder saves_;

    std::size_t span_;
    std::uint64_t span_start_ = 0;
    std::uint64_t span_end_ = 0;
    const sframe_rule* rule_ = nullptr;

    Reach reach_ = Reach::maybe;  // of the next instruction, from the last
    Depth sp_;
    Depth fp_;
    std::array<Column, 2> columns_{{{&sframe_rule::fp, abi_.fp}, {&sframe_rule::ra, abi_.ra}}};
    bool has_called_ = false;
    bool counts_from_fp_ = false;  // at the last instruction
    bool is_unsettled_ = false;    // something has changed since it was compared with the rule
};

}  // namespace

void take_survey(const Analyser& analyser, const KnownFunction& function, Survey& survey) {
    survey.exits.clear();
    survey = {.exits = std::move(survey.exits)};
    Surveyor(analyser, function, survey).run();
}

}  // namespace sframe
