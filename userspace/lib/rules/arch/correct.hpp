// SPDX-License-Identifier: GPL-2.0-or-later
// From the frames that a Follower has found to corrections of a function's rules.
#pragma once

#include "rules/arch/follower.hpp"

namespace sframe {

// Keeps a CFA that is right. A new one comes from SP if it can, since that relies on no callee.
template <typename Frame>
sframe_rule mended_rule(sframe_rule rule, const Frame& frame, Judgement judgement) {
    if (needs_mending(judgement.cfa) && !frame.put_sure_cfa(rule)) {
        return withdrawn_rule();
    }
    const bool has_new_cfa = needs_mending(judgement.cfa);
    const std::optional<sframe_place> ra = frame.place_of_ra();
    const std::optional<sframe_place> fp = frame.place_of_fp();
    if (needs_mending(judgement.ra) || (has_new_cfa && ra)) {
        if (!ra) {
            return withdrawn_rule();
        }
        rule.ra = *ra;
    }
    if (needs_mending(judgement.fp) || (has_new_cfa && fp)) {
        rule.fp = fp.value_or(sframe_place{});
        rule.flags |= fp ? 0 : rule_fp_undefined;
    }
    return rule;
}

template <typename Frame>
std::optional<Correction> correction_for(Range range, const sframe_rule& rule, const Frame& frame,
                                         Standing standing, const sframe_abi& abi) {
    const Judgement judgement = frame.judge(rule);
    // A call is taken to change the scratch registers, but assembly knows its subroutines.
    const bool is_fault =
        standing != Standing::likely && standing != Standing::trusted &&
        (judgement.is_wrong() || (judgement.cfa == Truth::lost && rule.cfa.base == abi.sp));
    if (standing == Standing::worthless ||
        ((standing == Standing::unsure || standing == Standing::trusted) &&
         needs_mending(judgement.cfa))) {
        return Correction{range, withdrawn_rule(), is_fault};
    }
    const sframe_rule mended = mended_rule(rule, frame, judgement);
    return same_bytes(mended, rule) ? std::nullopt
                                    : std::optional(Correction{range, mended, is_fault});
}

// Rules that are wrong in one place are not taken on trust in another.
inline std::vector<Correction> with_withdrawn(std::span<const Correction> corrections,
                                              std::span<const Range> trusted) {
    std::vector<Correction> all;
    for (const Range& range : trusted) {
        all.push_back({range, withdrawn_rule(), false});
    }
    all.insert(all.end(), corrections.begin(), corrections.end());
    std::ranges::stable_sort(all, {}, &Range::start);
    const auto have_one_start = [](const Range& one, const Range& other) {
        return one.start == other.start;
    };
    all.erase(std::unique(all.begin(), all.end(), have_one_start), all.end());
    return all;
}

inline bool cfa_needs_scratch(const sframe_abi& abi, const sframe_rule& rule) {
    const std::uint64_t kept = abi.saved_regs | 1ULL << abi.sp | 1ULL << abi.fp;
    const auto is_scratch = [&](unsigned reg) { return (kept >> reg & 1) == 0; };
    return is_scratch(rule.cfa.base) ||
           ((rule.flags & SFRAME_RULE_INDEXED) != 0 && is_scratch(rule.index_reg));
}

inline void remember_rule(std::vector<sframe_rule>& rules, const sframe_rule& rule) {
    constexpr std::size_t max_rules = 8;
    const auto is_it = [&](const sframe_rule& other) { return same_bytes(other, rule); };
    if (rules.size() < max_rules && std::ranges::none_of(rules, is_it)) {
        rules.push_back(rule);
    }
}

template <typename Isa>
std::vector<Correction> correct(const KnownFunction& function, const RuleMap& planted) {
    const Range range = function.code.range();
    std::optional<Follower<Isa>> follower;
    if (range.size() > Follower<Isa>::max_bytes || !follower.emplace(function, planted).run()) {
        return {{range, withdrawn_rule(), false}};
    }
    std::vector<Correction> corrections;
    std::vector<Range> trusted;
    std::vector<sframe_rule>
        of_exits;  // rules that are right where control can leave for an orphan
    bool is_discredited = false;
    for (std::uint64_t address = range.start, end = 0; address < range.end; address = end) {
        end = address + 1;
        const auto* before = follower->frame_before(address);
        if (before == nullptr) {
            continue;
        }
        const auto instruction = Isa::decode(function.code, address, function.is_linked);
        const Step::Kind kind = Isa::summarise(instruction).kind;
        const sframe_rule& rule = *function.rules.at(address);
        Standing standing = follower->standing_at(address);
        end = std::min(instruction.end(), range.end);
        // An instruction that is not known hides those that follow it.
        if (kind == Step::invalid) {
            while (end < range.end && follower->frame_before(end) == nullptr) {
                end++;
            }
            standing = standing == Standing::proven ? Standing::unsure : standing;
        } else if (kind == Step::ret && standing == Standing::unsure) {
            standing =
                before->depth() == -Isa::arch().abi.fixed_ra ? standing : Standing::worthless;
        }
        if (auto correction =
                correction_for({address, end}, rule, Isa::frame_at(instruction, *before), standing,
                               Isa::arch().abi)) {
            // The rule at a call serves while the callee runs.
            if (kind == Step::call && differences(Isa::arch(), rule, correction->rule).cfa &&
                cfa_needs_scratch(Isa::arch().abi, correction->rule)) {
                correction->rule = withdrawn_rule();
            }
            corrections.push_back(*correction);
            is_discredited |=
                correction->is_fault && differences(Isa::arch(), rule, correction->rule).cfa;
        } else if ((kind == Step::call || kind == Step::dispatch) && standing == Standing::proven &&
                   !is_entry_rule(Isa::arch(), rule)) {
            remember_rule(of_exits, rule);
        }
        if (standing == Standing::trusted) {
            trusted.push_back({address, end});
        }
    }
    // A landing pad has the frame of a call, and a case that of a computed jump.
    const bool is_understood = std::ranges::none_of(corrections, [](const Correction& correction) {
        return correction.rule.kind == SFRAME_RULE_NONE;
    });
    std::erase_if(trusted, [&](Range part) {
        return is_understood && std::ranges::any_of(of_exits, [&](const sframe_rule& rule) {
                   return same_bytes(rule, *function.rules.at(part.start));
               });
    });
    return is_discredited ? with_withdrawn(corrections, trusted) : corrections;
}

// See Analyser::find_kept_return_address. The call's arguments are two contexts of one layout, in
// the frame: the function's own, and the handler's. The code then reads the handler's CFA and,
// from the next word, its address.
template <typename Isa>
std::optional<std::int32_t> find_kept_return_address(const KnownFunction& function,
                                                     std::uint64_t call) {
    const RuleMap nothing;
    std::optional<Follower<Isa>> follower;
    if (function.code.bytes.size() > Follower<Isa>::max_bytes ||
        !follower.emplace(function, nothing).run() || follower->frame_before(call) == nullptr) {
        return std::nullopt;
    }
    const std::optional<std::int32_t> own =
        follower->frame_before(call)->offset_of(Isa::arguments[0]);
    const std::optional<std::int32_t> handlers =
        follower->frame_before(call)->offset_of(Isa::arguments[1]);
    std::set<std::int64_t> fields;
    for (auto instruction = Isa::decode(function.code, call, function.is_linked);
         own && handlers;) {
        const std::uint64_t next = instruction.end();
        if (!function.code.range().contains(next) || follower->frame_before(next) == nullptr) {
            break;
        }
        instruction = Isa::decode(function.code, next, function.is_linked);
        if (Isa::summarise(instruction).kind != Step::next) {
            break;
        }
        if (const auto slot = follower->frame_before(next)->slot_loaded_by(instruction)) {
            fields.insert(std::int64_t{*slot} - *handlers);
        }
    }
    if (fields.size() != 2 || *fields.begin() <= 0 ||
        *fields.rbegin() - *fields.begin() != SFRAME_SLOT_BYTES || *own + *fields.rbegin() >= 0) {
        return std::nullopt;
    }
    return *own + *fields.rbegin();
}

}  // namespace sframe
