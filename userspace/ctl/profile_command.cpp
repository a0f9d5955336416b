// SPDX-License-Identifier: GPL-2.0-or-later
#include "ctl/profile_command.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/escape.hpp"
#include "base/human.hpp"
#include "base/output.hpp"
#include "ctl/blame.hpp"
#include "ctl/commands.hpp"
#include "profile/report.hpp"

namespace sframe::ctl {
namespace {

constexpr std::size_t max_culprits = 3;

void require_one_target(const record::Options& options) {
    if (!options.command.empty() + (options.pid != 0) + options.sampler.all_processes != 1) {
        throw std::runtime_error("say what to profile with one of: -- COMMAND, -p PID, -a");
    }
}

std::string title_of(const record::Options& options) {
    if (!options.command.empty()) {
        return fmt::format("{}", fmt::join(options.command, " "));
    }
    return options.pid != 0 ? fmt::format("Process {}", options.pid) : "All processes";
}

std::string render(const profile::CallTree& tree, const ProfileOptions& options) {
    if (options.format == "svg") {
        return profile::flame_graph(tree, title_of(options.record));
    }
    if (options.format == "folded") {
        return profile::folded_report(tree);
    }
    return profile::tree_report(tree, options.record.sampler.frequency);
}

void give_verdict(const profile::Profile& profile, const record::Samples& samples) {
    const std::uint64_t total = profile.stacks.total();
    if (total == 0) {
        return;
    }
    complain("stacks: " + describe(profile.stacks));
    std::vector<Blame> blames{blame_depth_limit(profile.at_depth_limit)};
    if (samples.keys_limit_depth) {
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

void summarise(const profile::Profile& profile, const record::Samples& samples) {
    const StackCounts& stacks = profile.stacks;
    const double complete = profile::percent(stacks.exact + stacks.guessed, stacks.total());
    if (samples.lost_to_full_map != 0) {
        complain("the map of stacks filled up; raise --max-stacks");
    }
    if (samples.lost_records != 0) {
        complain(fmt::format("missed {} of mmap, fork or exec, so some names may be wrong",
                             counted(samples.lost_records, "record")));
    }
    if (samples.was_throttled) {
        complain("the kernel throttled sampling, so times are too low; lower -F");
    }
    complain(fmt::format("{} ({}), {:.1f}% complete stacks, {} lost",
                         counted(profile.tree.total(), "sample"),
                         samples.clock == record::Clock::cycles ? "cycles" : "cpu-clock", complete,
                         samples.lost_to_full_map + samples.lost_otherwise));
}

}  // namespace

int run_profile(const ProfileOptions& options) {
    require_one_target(options.record);
    if (!options.output.empty()) {
        require_writable(options.output);
    }
    try {
        record::Recording recording = record::record(options.record, complain);
        const profile::Profile profile =
            profile::name_stacks(std::move(recording.samples.stacks), recording.tracker);
        const std::string report = render(profile.tree, options);
        give_verdict(profile, recording.samples);
        if (options.output.empty()) {
            write_all(STDOUT_FILENO, as_bytes(report), "standard output");
        } else {
            write_file(options.output, report);
        }
        summarise(profile, recording.samples);
        return recording.command ? recording.command->wait() : exit_ok;
    } catch (const record::CommandError& error) {
        complain(error.what());
        return error.status;
    }
}

}  // namespace sframe::ctl
