// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/run/run.hpp"

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>

#include "base/human.hpp"
#include "base/threads.hpp"
#include "lint/run/links.hpp"

namespace sframe::lint {
namespace {

struct Result {
    std::vector<FileReport> reports;
    std::optional<PassedOver> passed_over;
};

FileReport failed(const std::string& path, const std::string& cause) {
    FileReport report;
    report.path = path;
    report.status = Status::failed;
    report.failure = cause;
    return report;
}

void in_parallel(std::size_t count, const RunOptions& run, std::string_view activity,
                 const std::function<void(std::size_t)>& job) {
    std::atomic<std::size_t> next = 0;
    std::mutex progress_lock;
    std::size_t done = 0;
    const auto work = [&] {
        for (std::size_t index = next++; index < count; index = next++) {
            job(index);
            if (run.progress) {
                const std::lock_guard guard(progress_lock);
                run.progress(activity, ++done, count);
            }
        }
    };
    run_in_threads(std::min<std::size_t>(run.jobs, count), work);
}

// A `preview` is checked in place of the file at the input's path.
Result check_input(const Input& input, const Policy& policy, Options options,
                   const std::optional<File>& preview = {}) {
    Result result;
    std::map<std::string, unsigned> namesakes;
    const auto check = [&](const File& file, const std::string& member) {
        FileReport names;
        names.path = input.path;
        names.member = member;
        options.is_out_of_coverage = coverage_waivers(policy, names);
        FileReport& report = result.reports.emplace_back(check_file(file, options, input.origin));
        report.path = input.path;
        report.member = member;
        report.namesakes = namesakes[member]++;
    };
    try {
        if (!input.failure.empty()) {
            throw FileError(input.path, input.failure);
        }
        const File file = preview ? *preview : File::open(input.path);
        if (const std::optional<NotElf> other = for_each_elf(file, check); !other) {
            check_archive(result.reports, options);
        } else if (input.origin == Origin::found) {
            result.passed_over = {input.path, other->what};
        } else if (other->stands_for_library) {
            result.reports.emplace_back(skip_stand_in(other->what, options)).path = input.path;
        } else {
            throw FileError(input.path, other->what);
        }
    } catch (const FileError& error) {
        result.reports.push_back(failed(input.path, error.cause()));
    }
    return result;
}

// `lib/*` names a library and the links to it, and only one thread may replace it.
void repair_and_check(const std::vector<Input>& inputs, const SameFile& group, const Policy& policy,
                      const Options& options, const FixOptions& fix, std::vector<Result>& results) {
    std::vector<std::string> paths;
    paths.reserve(group.links.size());
    for (const std::size_t index : group.links) {
        paths.push_back(inputs[index].path);
    }
    const Repaired repaired = repair(paths, inputs[group.links.front()].origin, policy, fix);
    for (const std::size_t index : group.links) {
        Result& result = results[index] =
            check_input(inputs[index], policy, options, repaired.preview);
        if (!result.reports.empty()) {
            result.reports.front().fix = repaired.report;
        }
    }
    for (const std::size_t index : group.repeats) {
        results[index] = check_input(inputs[index], policy, options, repaired.preview);
    }
}

// A gate that is pointed at the wrong place must not pass. But a pipeline may name each file that
// a build made, one at a time, and a debug file among them is no mistake.
void require_something_checked(const std::vector<std::string>& paths, const Policy& policy,
                               Report& report) {
    const bool has_gate = policy.min_coverage || policy.max_frame_size || !policy.baseline.empty();
    const auto is_skipped = [](const FileReport& file) { return file.status == Status::skipped; };
    const auto is_named_debug_file = [](const FileReport& file) {
        return file.origin == Origin::named && is_debug_file(file);
    };
    std::vector<FileReport>& files = report.files;
    if (!std::ranges::all_of(files, is_skipped) ||
        (!has_gate && files.size() == paths.size() &&
         std::ranges::all_of(files, is_named_debug_file))) {
        return;
    }
    std::string cause = "has no ELF file in it";
    if (!files.empty()) {
        cause = "nothing was checked; " + files.front().name() +
                " was skipped: " + files.front().skip_reason;
    } else if (!report.passed_over.empty()) {
        const PassedOver& first = report.passed_over.front();
        cause = "has no ELF file to check; " + counted(report.passed_over.size(), "file") +
                " passed over, of which " + first.path + " " + first.reason;
    }
    for (const std::string& path : paths) {
        files.push_back(failed(path, cause));
    }
}

}  // namespace

Report lint_paths(const std::vector<std::string>& paths, const Policy& policy,
                  const RunOptions& run) {
    Options options = options_for(policy);
    Report report;
    report.fail_on = policy.fail_on;
    report.project = Project::find();
    const std::vector<Input> inputs = list_inputs(paths, policy, report);
    options.threads = std::max<std::size_t>(run.jobs / std::max<std::size_t>(inputs.size(), 1), 1);
    std::vector<Result> results(inputs.size());
    if (run.fix) {
        const std::vector<SameFile> groups = group_by_file(inputs);
        in_parallel(groups.size(), run, "Fixing", [&](std::size_t index) {
            repair_and_check(inputs, groups[index], policy, options, *run.fix, results);
        });
    } else {
        in_parallel(inputs.size(), run, "Checking", [&](std::size_t index) {
            results[index] = check_input(inputs[index], policy, options);
        });
    }

    for (Result& result : results) {
        std::ranges::move(result.reports, std::back_inserter(report.files));
        if (result.passed_over) {
            report.passed_over.push_back(std::move(*result.passed_over));
        }
    }
    std::ranges::stable_sort(report.passed_over, {}, &PassedOver::path);
    require_something_checked(paths, policy, report);
    apply_waivers(policy, report);
    return report;
}

}  // namespace sframe::lint
