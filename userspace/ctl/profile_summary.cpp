// SPDX-License-Identifier: GPL-2.0-or-later
#include "ctl/profile_summary.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/escape.hpp"
#include "base/human.hpp"
#include "ctl/account.hpp"
#include "ctl/commands.hpp"
#include "ctl/status.hpp"
#include "profile/report.hpp"

namespace sframe::ctl {
namespace {

constexpr std::size_t max_culprits = 3;

std::string amount_sampled(const profile::Profile& profile, bool off_cpu) {
    if (off_cpu) {
        return fmt::format("{:.3f} s blocked (off-cpu)",
                           static_cast<double>(profile.tree.total()) / std::micro::den);
    }
    return counted(profile.tree.total(), "sample") + " (cpu-clock)";
}

std::string share_complete(const StackCounts& stacks) {
    if (stacks.total() == 0) {
        return "no user stacks";
    }
    return fmt::format("{:.1f}% complete stacks",
                       profile::percent(stacks.exact + stacks.guessed, stacks.total()));
}

// The module's present knowledge, with this profile's counts in place of its own.
Status status_of(const profile::Profile& profile, const Device& device) {
    Status status{device.status(), {}, std::nullopt};
    std::ranges::fill(status.module.blames, sframe_inexact{});
    std::map<std::uint32_t, std::optional<sframe_file_info>> files;
    for (const auto& [culprit, stacks] : profile.blame) {
        status.module.blames[culprit.blame].guessed += stacks.guessed;
        status.module.blames[culprit.blame].cut += stacks.cut;
        const auto [entry, is_new] = files.try_emplace(culprit.file);
        std::optional<sframe_file_info>& file = entry->second;
        if (is_new && (file = device.file(culprit.file))) {
            std::ranges::fill(file->blames, sframe_inexact{});
        }
        if (file) {
            file->blames[culprit.blame] = {stacks.guessed, stacks.cut};
        }
    }
    for (const auto& [id, file] : files) {
        if (file) {
            status.files.push_back(*file);
        }
    }
    return status;
}

void tell_of_missing_names(const profile::Profile& profile) {
    constexpr double percent_worth_telling = 5;
    std::uint64_t unnamed = 0;
    for (const auto& [path, frames] : profile.unnamed_frames) {
        unnamed += frames;
    }
    if (unnamed != 0 && profile::percent(unnamed, profile.user_frames) >= percent_worth_telling) {
        const auto worst = std::ranges::max_element(profile.unnamed_frames, {},
                                                    [](const auto& file) { return file.second; });
        complain(
            fmt::format("{} of frames have no name, most of them in {}; install its debug package, "
                        "or set DEBUGINFOD_URLS",
                        percent(unnamed, profile.user_frames), worst->first));
    }
}

void tell_of_inexact_stacks(const profile::Profile& profile, const Status& status,
                            bool keys_limit_depth) {
    const std::uint64_t total = profile.stacks.total();
    std::vector<Blame> blames = account_for(status.module, status.files);
    blames.resize(std::min(blames.size(), max_culprits));
    for (Blame& blame : blames) {
        if (keys_limit_depth && blame.cause.id == "depth-limit") {
            blame.cause.text = "deeper stacks need Linux 5.11, or 'perf record -g'";
        }
        complain(fmt::format("{} guessed and {} cut by {}", percent(blame.stacks.guessed, total),
                             percent(blame.stacks.cut, total), describe(blame)));
    }
}

}  // namespace

void give_verdict(const profile::Profile& profile, const record::Period& period) {
    for (const std::string& trouble : profile.troubles) {
        complain(trouble);
    }
    if (profile.stacks.total() != 0) {
        complain("stacks: " + describe(profile.stacks));
        Status status = status_of(profile, Device::open());
        // This process may have been the daemon, and has ceased to be by now.
        status.module.flags = period.module_flags;
        tell_of_inexact_stacks(profile, status, period.conditions.keys_limit_depth);
    }
    if (profile.not_walked != 0) {
        complain(
            fmt::format("{} of the profile was left to the kernel's walker, as in 32-bit programs "
                        "and during exec",
                        percent(profile.not_walked, profile.tree.total())));
    }
    if (profile.already_blocked != 0) {
        complain(
            fmt::format("{} of the time is in waits that began before the start; these have the "
                        "kernel's functions, and one of the program's",
                        percent(profile.already_blocked, profile.tree.total())));
    }
    tell_of_missing_names(profile);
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
    if (profile.tree.total() == 0 && !conditions.off_cpu) {
        complain("nothing ran for long enough to be sampled; --off-cpu shows where programs wait");
    }
    complain(fmt::format("{}, {}, {} lost", amount_sampled(profile, conditions.off_cpu),
                         share_complete(profile.stacks),
                         conditions.lost_to_full_map + conditions.lost_otherwise));
}

}  // namespace sframe::ctl
