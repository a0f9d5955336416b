// SPDX-License-Identifier: GPL-2.0-or-later
#include "gen/functions.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace sframe::gen {
namespace {

// Facts pass along this many jumps, or more where those are in order.
constexpr int max_rounds = 4;

// A tail call can move the return address, so the caller's SP before its call is not known. Its SP
// after the return is, and the rule at the return address goes with that.
sframe_rule as_after_return(sframe_rule rule, std::int32_t pops) {
    if (rule.kind != SFRAME_RULE_STEP) {
        return rule;
    }
    bool overflows = rule.cfa.how == SFRAME_VALUE
                         ? !std::in_range<s32>(std::int64_t{rule.cfa.offset} + pops)
                         : !std::in_range<s16>(rule.cfa_addend + pops);
    for (sframe_place* place : {&rule.ra, &rule.fp}) {
        if (place->how != SFRAME_SAME && place->base == SFRAME_BASE_CFA) {
            overflows |= !std::in_range<s32>(std::int64_t{place->offset} - pops);
            place->offset -= overflows ? 0 : pops;
        }
    }
    if (overflows) {
        return withdrawn_rule();
    }
    if (rule.cfa.how == SFRAME_VALUE) {
        rule.cfa.offset += pops;
    } else {
        rule.cfa_addend = static_cast<s16>(rule.cfa_addend + pops);
    }
    rule.flags |= SFRAME_RULE_SIGNAL;
    return rule;
}

}  // namespace

void SurveyedFunctions::add(Range range, const Survey& survey) {
    functions_.push_back({{range, survey.saves}, survey.starts_as_function, false, survey.pops});
    for (const Survey::Exit& exit : survey.exits) {
        jumps_.push_back({exit, range.start});
    }
}

SurveyedFunctions::Function* SurveyedFunctions::function_at(std::uint64_t address) {
    const auto found = std::ranges::upper_bound(functions_, address, {}, &Function::end);
    return found != functions_.end() && found->contains(address) ? &*found : nullptr;
}

// The cold part of a function has the slots of the part that jumps to it.
void SurveyedFunctions::pass_on_saves() {
    const int registers = std::popcount(arch_.abi.saved_regs);
    for (int round = 0; round < max_rounds; round++) {
        for (const Jump& jump : jumps_) {
            Function* part = jump.depth != -arch_.abi.fixed_ra ? function_at(jump.target) : nullptr;
            if (part == nullptr || part->has_own_saves || part->has_inherited) {
                continue;
            }
            const Function& source = *function_at(jump.source);
            if (!source.has_own_saves && !source.has_inherited) {
                continue;
            }
            sframe_saves saves = source.saves;
            for (int index = 0; index < registers; index++) {
                if (sframe_saves_slot(&saves, index) == SFRAME_SLOT_UNCHANGED &&
                    sframe_saves_slot(&part->saves, index) != SFRAME_SLOT_UNCHANGED) {
                    sframe_saves_set(&saves, index, SFRAME_SLOT_LOST);
                }
            }
            part->saves = saves;
            part->has_inherited = true;
        }
    }
}

// Only a return says how much a function pops, and some have nothing but tail calls.
void SurveyedFunctions::pass_on_pops() {
    for (int round = 0; round < max_rounds; round++) {
        for (const Jump& jump : jumps_) {
            Function& source = *function_at(jump.source);
            Function* target = function_at(jump.target);
            if (target == nullptr || (source.pops == 0) == (target->pops == 0) ||
                (target->has_own_saves && (!jump.depth || jump.target != target->start))) {
                continue;
            }
            const std::int64_t growth =
                target->has_own_saves ? std::int64_t{*jump.depth} + arch_.abi.fixed_ra : 0;
            const std::int64_t pops =
                source.pops != 0 ? source.pops + growth : target->pops - growth;
            (source.pops != 0 ? target->pops : source.pops) =
                std::in_range<s16>(pops) && pops > 0 ? pops : 0;
        }
    }
}

std::vector<CheckedFunction> SurveyedFunctions::finish(const RuleMap& rules, RuleMap& changed) && {
    std::ranges::stable_sort(functions_, {}, &Function::start);
    pass_on_saves();
    if (std::ranges::any_of(functions_, &Function::pops)) {
        pass_on_pops();
    }
    std::vector<CheckedFunction> checked;
    checked.reserve(functions_.size());
    RuleMap part;
    for (Function& function : functions_) {
        const unsigned top =
            (function.saves.top & ~SFRAME_SAVES_AT_CALLS) + function.pops / SFRAME_SLOT_BYTES;
        if ((!function.has_own_saves && !function.has_inherited) || top >= SFRAME_SAVES_AT_CALLS) {
            function.saves = all_lost(arch_);
        } else {
            function.saves.top += function.pops / SFRAME_SLOT_BYTES;
        }
        checked.push_back(function);
        if (function.pops != 0) {
            part.clear();
            part.append_part(rules, function);
            changed.start_function();
            for (const Span span : part) {
                changed.append(span, as_after_return(span.rule, function.pops));
            }
        }
    }
    return checked;
}

}  // namespace sframe::gen
