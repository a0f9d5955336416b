// SPDX-License-Identifier: GPL-2.0-or-later
#include "ctl/profile_command.hpp"

#include <algorithm>
#include <sstream>

#include <fmt/core.h>

#include "ctl/commands.hpp"
#include "ctl/profile_outputs.hpp"
#include "ctl/profile_summary.hpp"
#include "profile/namer.hpp"
#include "symbols/debuginfod.hpp"

namespace sframe::ctl {
namespace {

// pidof puts spaces between them, and pgrep puts newlines or commas.
void add_pids(std::string list, std::vector<pid_t>& pids) {
    const std::string given = list;
    std::ranges::replace(list, ',', ' ');
    std::istringstream numbers(list);
    do {
        if (!(numbers >> pids.emplace_back()) || pids.back() <= 0) {
            throw std::runtime_error(fmt::format("-p takes process ids, not '{}'", given));
        }
    } while (!numbers.eof() && !(numbers >> std::ws).eof());
}

void complete(ProfileOptions& options) {
    record::Options& record = options.record;
    for (const std::string& list : options.pids) {
        add_pids(list, record.pids);
    }
    if (!record.command.empty() + !record.pids.empty() + record.sampler.cgroup.has_value() +
            record.sampler.all_processes !=
        1) {
        throw std::runtime_error(
            "say what to profile with one of: -- COMMAND, -p PID, --cgroup PATH, -a");
    }
    if (options.user) {
        record.user = record::User::find(*options.user);
    }
}

Root debuginfod_if_usable() {
    try {
        return symbols::debuginfod_root();
    } catch (const std::runtime_error& error) {
        complain(error.what());
        return {};
    }
}

// If a period took longer to name than to record, each would be longer than the last.
std::chrono::steady_clock::time_point naming_deadline(const record::Options& options) {
    using Time = std::chrono::steady_clock;
    constexpr double min_seconds = 5;
    const std::chrono::duration<double> patience(std::max(options.period_seconds / 2, min_seconds));
    return options.period_seconds == 0 ? Time::time_point::max()
                                       : Time::now() + std::chrono::ceil<Time::duration>(patience);
}

}  // namespace

int run_profile(ProfileOptions options) {
    complete(options);
    const ProfileOutputs outputs(options);
    const Root debuginfod = debuginfod_if_usable();
    bool wrote_all = true;
    const auto report = [&](const record::Period& period) {
        const profile::Profile profile =
            profile::name_stacks(period.stacks, {debuginfod, naming_deadline(options.record)});
        give_verdict(profile, period);
        wrote_all = outputs.write(profile, period) && wrote_all;
        summarise(profile, period.conditions);
    };
    try {
        const record::Recording recording = record::record(options.record, complain, report);
        report(recording.last_period);
        const int status = recording.command ? recording.command->wait() : exit_ok;
        return wrote_all ? status : exit_trouble;
    } catch (const record::CommandError& error) {
        complain(error.what());
        return error.status;
    }
}

}  // namespace sframe::ctl
