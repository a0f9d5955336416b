// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/run/run.hpp"

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>

#include "base/human.hpp"
#include "base/threads.hpp"

namespace sframe::lint {
namespace {

struct Result {
    std::optional<FixReport> fix;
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

// `lib/*` names a library and the links to it, and only one thread may replace it.
void repair_all(const std::vector<Input>& inputs, std::vector<Result>& results,
                const RunOptions& run) {
    std::set<std::string> seen;
    std::vector<std::size_t> distinct;
    for (std::size_t index = 0; index < inputs.size(); ++index) {
        std::error_code reported_on_opening;
        if (seen.insert(std::filesystem::canonical(inputs[index].path, reported_on_opening))
                .second) {
            distinct.push_back(index);
        }
    }
    in_parallel(distinct.size(), run, "Fixing", [&](std::size_t number) {
        results[distinct[number]].fix = repair(inputs[distinct[number]], *run.fix);
    });
}

void check_input(const Input& input, const Policy& policy, Options options, Result& result) {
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
        if (const std::optional<NotElf> other = for_each_elf(input.path, check); !other) {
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
    if (!result.reports.empty()) {
        result.reports.front().fix = std::move(result.fix);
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
        repair_all(inputs, results, run);
    }
    in_parallel(inputs.size(), run, "Checking", [&](std::size_t index) {
        check_input(inputs[index], policy, options, results[index]);
    });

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
