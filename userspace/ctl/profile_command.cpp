// SPDX-License-Identifier: GPL-2.0-or-later
#include "ctl/profile_command.hpp"

#include <fmt/format.h>

#include "base/human.hpp"
#include "base/output.hpp"
#include "ctl/commands.hpp"
#include "profile/report.hpp"

namespace sframe::ctl {
namespace {

// Below this share of complete stacks, a table is likely to be missing.
constexpr double usual_complete_percent = 90;

void require_one_target(const record::Options& options) {
    if (!options.command.empty() + (options.pid != 0) + options.sampler.all_processes != 1) {
        throw std::runtime_error("say what to profile with one of: -- COMMAND, -p PID, -a");
    }
}

// To learn this after the recording would be to lose the recording.
void require_writable(const std::string& path) {
    struct stat status {};
    const bool exists = stat(path.c_str(), &status) == 0;
    if (exists && S_ISDIR(status.st_mode)) {
        throw FileError(path, "is a directory");
    }
    const std::string directory = path.substr(0, path.rfind('/') + 1) + '.';
    if (access((exists ? path : directory).c_str(), W_OK) != 0) {
        throw FileError::from_errno(path, "cannot create");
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

void summarise(const profile::Profile& profile, const record::Samples& samples) {
    const double complete = profile::percent(profile.complete_samples, profile.user_samples);
    if (profile.user_samples != 0 && complete < usual_complete_percent) {
        complain("'sframectl status' shows what cuts stacks short");
    }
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
