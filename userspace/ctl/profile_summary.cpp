// SPDX-License-Identifier: GPL-2.0-or-later
#include "ctl/profile_summary.hpp"

#include <fmt/core.h>

#include "base/escape.hpp"
#include "base/human.hpp"
#include "ctl/blame.hpp"
#include "ctl/commands.hpp"
#include "profile/report.hpp"

namespace sframe::ctl {
namespace {

constexpr std::size_t max_culprits = 3;

std::string amount_sampled(const profile::Profile& profile, record::Clock clock) {
    if (clock == record::Clock::none) {
        return fmt::format("{:.3f} s blocked (off-cpu)",
                           static_cast<double>(profile.tree.total()) / std::micro::den);
    }
    return fmt::format("{} ({})", counted(profile.tree.total(), "sample"),
                       clock == record::Clock::cycles ? "cycles" : "cpu-clock");
}

std::string share_complete(const StackCounts& stacks) {
    if (stacks.total() == 0) {
        return "no user stacks";
    }
    return fmt::format("{:.1f}% complete stacks",
                       profile::percent(stacks.exact + stacks.guessed, stacks.total()));
}

}  // namespace

void give_verdict(const profile::Profile& profile, const record::Conditions& conditions) {
    for (const std::string& trouble : profile.troubles) {
        complain(trouble);
    }
    const std::uint64_t total = profile.stacks.total();
    if (total == 0) {
        return;
    }
    complain("stacks: " + describe(profile.stacks));
    std::vector<Blame> blames{blame_depth_limit(profile.at_depth_limit)};
    if (conditions.keys_limit_depth) {
        blames.front().cure = "deeper stacks need Linux 5.11, or 'perf record -g'";
    }
    for (const auto& [culprit, stacks] : profile.blame) {
        blames.push_back(culprit.is_jit
                             ? blame_jit(culprit.path, stacks)
                             : Blame{printable(culprit.path),
                                     "it lacked a rule; see 'sframectl status'", stacks});
    }
    blames = worst_first(std::move(blames));
    blames.resize(std::min(blames.size(), max_culprits));
    for (const Blame& blame : blames) {
        complain(fmt::format("{} guessed and {} cut by {} ({})",
                             percent(blame.stacks.guessed, total), percent(blame.stacks.cut, total),
                             blame.culprit, blame.cure));
    }
}

void summarise(const profile::Profile& profile, const record::Conditions& conditions) {
    if (conditions.lost_to_full_map != 0) {
        complain("the map of stacks filled up; raise --max-stacks");
    }
    if (conditions.lost_records != 0) {
        complain(fmt::format("missed {} of mmap, fork or exec, so some names may be wrong",
                             counted(conditions.lost_records, "record")));
    }
    if (conditions.was_throttled) {
        complain("the kernel throttled sampling, so times are too low; lower -F");
    }
    if (profile.tree.total() == 0 && conditions.clock != record::Clock::none) {
        complain("nothing ran for long enough to be sampled; --off-cpu shows where programs wait");
    }
    complain(fmt::format("{}, {}, {} lost", amount_sampled(profile, conditions.clock),
                         share_complete(profile.stacks),
                         conditions.lost_to_full_map + conditions.lost_otherwise));
}

}  // namespace sframe::ctl
