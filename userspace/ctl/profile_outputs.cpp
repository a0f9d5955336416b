// SPDX-License-Identifier: GPL-2.0-or-later
#include "ctl/profile_outputs.hpp"

#include <sys/utsname.h>

#include <algorithm>
#include <filesystem>

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/output.hpp"
#include "ctl/commands.hpp"
#include "profile/pprof.hpp"
#include "profile/report.hpp"

namespace sframe::ctl {
namespace {

namespace fs = std::filesystem;

constexpr const char* periodic_names = "profile-????????T??????.???Z.pb.gz";

std::string periodic_name(std::chrono::system_clock::time_point start) {
    const auto second = std::chrono::floor<std::chrono::seconds>(start);
    return fmt::format("profile-{:%Y%m%dT%H%M%S}.{:03}Z.pb.gz",
                       fmt::gmtime(std::chrono::system_clock::to_time_t(second)),
                       std::chrono::floor<std::chrono::milliseconds>(start - second).count());
}

std::string title_of(const record::Options& options) {
    if (!options.command.empty()) {
        return fmt::format("{}", fmt::join(options.command, " "));
    }
    if (!options.pids.empty()) {
        return fmt::format("Process{} {}", options.pids.size() == 1 ? "" : "es",
                           fmt::join(options.pids, ", "));
    }
    return options.sampler.cgroup.value_or("All processes");
}

std::string render(const std::string& format, const profile::Profile& profile,
                   const record::Period& period, const record::Options& options) {
    const bool off_cpu = options.sampler.off_cpu;
    const unsigned per_second = off_cpu ? std::micro::den : options.sampler.frequency;
    if (format == "pprof") {
        const std::chrono::nanoseconds sample_period(off_cpu ? 0 : std::nano::den / per_second);
        utsname system{};
        uname(&system);
        return profile::pprof_report(profile, {period.start, period.duration, sample_period},
                                     system.nodename);
    }
    if (format == "svg") {
        return profile::flame_graph(profile.tree, title_of(options),
                                    off_cpu ? "microsecond" : "sample");
    }
    if (format == "folded") {
        return profile::folded_report(profile.tree);
    }
    return (format == "flat" ? profile::flat_report : profile::tree_report)(profile.tree,
                                                                            per_second);
}

}  // namespace

ProfileOutputs::ProfileOutputs(const ProfileOptions& options) : options_(options) {
    if (options.record.period_seconds != 0) {
        add_periodic();
        return;
    }
    std::vector<std::string> formats = options.formats;
    std::vector<std::string> paths = options.outputs;
    if (formats.empty()) {
        formats = {"tree"};
    }
    if (paths.size() > formats.size() || paths.size() + 1 < formats.size()) {
        throw std::runtime_error(
            "give one -o for each format, in their order; the last can go to standard output");
    }
    paths.resize(formats.size());
    for (std::size_t index = 0; index < formats.size(); index++) {
        add(formats[index], paths[index]);
    }
}

void ProfileOutputs::add_periodic() {
    if (options_.outputs.size() != 1 ||
        !(options_.formats.empty() || options_.formats == std::vector<std::string>{"pprof"})) {
        throw std::runtime_error("--every writes pprof files alone, into the folder that -o names");
    }
    const std::string& path = options_.outputs.front();
    outputs_.push_back({"pprof", path, OutputFolder(path, options_.record.user, true)});
}

void ProfileOutputs::add(const std::string& format, const std::string& path) {
    if (path.empty()) {
        if (format == "pprof" && isatty(STDOUT_FILENO)) {
            throw std::runtime_error("pprof is not text; name a file with -o");
        }
        outputs_.push_back({format, path, std::nullopt});
        return;
    }
    require_writable(path);
    if (std::ranges::any_of(outputs_, [&](const Output& other) {
            return fs::absolute(other.path).lexically_normal() ==
                   fs::absolute(path).lexically_normal();
        })) {
        throw FileError(path, "is named for two formats");
    }
    outputs_.push_back({format, path, std::nullopt});
    if (options_.record.user) {
        if (const auto status = fs::symlink_status(path);
            exists(status) && !is_regular_file(status)) {
            throw FileError(path, "is not a regular file, so --user cannot give it away");
        }
        outputs_.back().folder.emplace(fs::absolute(path).parent_path(), options_.record.user,
                                       false);
    }
}

void ProfileOutputs::put(const Output& output, const std::string& report,
                         const record::Period& period) const {
    if (output.folder && options_.record.period_seconds != 0) {
        // First, since that may be what makes room.
        output.folder->keep_last(options_.files_to_keep - 1, periodic_names);
        output.folder->write(periodic_name(period.start), report);
    } else if (output.folder) {
        output.folder->write(fs::path(output.path).filename(), report);
    } else if (output.path.empty()) {
        write_all(STDOUT_FILENO, as_bytes(report), "standard output");
    } else {
        write_file(output.path, report);
    }
}

bool ProfileOutputs::write(const profile::Profile& profile, const record::Period& period) const {
    bool wrote_all = true;
    for (const Output& output : outputs_) {
        try {
            put(output, render(output.format, profile, period, options_.record), period);
        } catch (const std::runtime_error& error) {
            complain(error.what());
            wrote_all = false;
        }
    }
    return wrote_all;
}

}  // namespace sframe::ctl
