// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/run/run.hpp"

#include <algorithm>
#include <map>

#include "base/human.hpp"
#include "lint/run/links.hpp"
#include "lint/run/packages.hpp"
#include "lint/run/parallel.hpp"
#include "lint/run/waivers.hpp"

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

// `object` is a member of the input, if that is a static archive.
void set_names(FileReport& report, const Input& input, const std::string& object = "") {
    report.path = input.path;
    report.member = object;
    if (const auto& member = input.member) {
        const std::string suffix = object.empty() ? "" : '(' + object + ')';
        report.member = member->name;
        report.member.insert(report.member.rfind(member->path.substr(1)) + member->path.size() - 1,
                             suffix);
        report.other_names = {input.path + '(' + member->name + ')', member->path,
                              member->path + suffix};
    }
}

class Checker {
public:
    Checker(const Policy& policy, const Options& options, const Waivers& waivers,
            const Packages& packages)
        : policy_(policy), options_(options), waivers_(waivers), packages_(packages) {}

    // A `preview` is checked in place of the file at the input's path.
    Result check(const Input& input, const std::optional<File>& preview = {}) const {
        Result result;
        try {
            if (!input.failure.empty()) {
                throw FileError(input.path, input.failure);
            }
            if (input.package == Input::Package::without_code) {
                skip(input, "is a package with no ELF file in it", result);
            } else if (input.member) {
                check(input, input.member->code.value().open(input.member->path), result);
            } else if (input.package == Input::Package::no) {
                check(input, preview ? *preview : File::open(input.path), result);
            }
        } catch (const FileError& error) {
            set_names(result.reports.emplace_back(failed(input.path, error.cause())), input);
        }
        return result;
    }

    // `lib/*` names a library and the links to it, and only one thread may replace it.
    void repair_and_check(const std::vector<Input>& inputs, const SameFile& group,
                          const FixOptions& fix, std::vector<Result>& results) const {
        const Input& first = inputs[group.links.front()];
        Result& first_result = results[group.links.front()];
        if (first.member) {
            first_result = check(first);
            return;
        }
        if (first.package != Input::Package::no) {
            skip(first, "is a package", first_result);
            first_result.reports.back().findings.clear();
            first_result.reports.back().fix.emplace().reason =
                "is a package, with checksums of its own; run --fix in its build, as "
                "lint-recipes.md shows";
            return;
        }
        std::vector<std::string> paths;
        paths.reserve(group.links.size());
        for (const std::size_t index : group.links) {
            paths.push_back(inputs[index].path);
        }
        const Repaired repaired = repair(paths, first.origin, policy_, fix);
        for (const std::size_t index : group.links) {
            Result& result = results[index] = check(inputs[index], repaired.preview);
            if (!result.reports.empty()) {
                result.reports.front().fix = repaired.report;
            }
        }
        for (const std::size_t index : group.repeats) {
            results[index] = check(inputs[index], repaired.preview);
        }
    }

private:
    void skip(const Input& input, const std::string& what, Result& result) const {
        set_names(result.reports.emplace_back(skip_stand_in(what, options_)), input);
    }

    void check(const Input& input, const File& file, Result& result) const {
        Options options = options_;
        packages_.extend(options.debug_search, input);
        std::map<std::string, unsigned> namesakes;
        const auto check_elf = [&](const File& elf, const std::string& object) {
            FileReport names;
            set_names(names, input, object);
            options.is_out_of_coverage = waivers_.out_of_coverage(names);
            FileReport& report =
                result.reports.emplace_back(check_file(elf, options, input.origin));
            set_names(report, input, object);
            report.namesakes = namesakes[object]++;
        };
        if (const std::optional<NotElf> other = for_each_elf(file, check_elf); !other) {
            check_archive(result.reports, options);
        } else if (input.origin == Origin::found) {
            FileReport names;
            set_names(names, input);
            result.passed_over = {names.name(), other->what};
        } else if (other->stands_for_library) {
            skip(input, other->what, result);
        } else {
            throw FileError(input.path, other->what);
        }
    }

    const Policy& policy_;
    const Options& options_;
    const Waivers& waivers_;
    const Packages& packages_;
};

// A gate that is pointed at the wrong place must not pass. But a pipeline may name each file that
// a build made, one at a time, and a debug file among them is no mistake.
void require_something_checked(const std::vector<std::string>& paths, const Policy& policy,
                               Report& report) {
    const bool has_gate = policy.min_coverage || policy.max_frame_size || !policy.baseline.empty();
    const auto is_skipped = [](const FileReport& file) {
        return file.status == Status::skipped && !file.fix_was(FixReport::Outcome::refused);
    };
    const auto is_named_debug_file = [](const FileReport& file) {
        return file.origin == Origin::named && file.is_debug_file;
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
    std::vector<Input> inputs = list_inputs(paths, policy, report);
    const Packages packages(inputs, policy, run, report);
    const std::size_t files = std::ranges::count(inputs, Input::Package::no, &Input::package);
    options.threads = std::max<std::size_t>(run.jobs / std::max<std::size_t>(files, 1), 1);
    const Waivers waivers(policy);
    const Checker checker(policy, options, waivers, packages);
    std::vector<Result> results(inputs.size());
    if (run.fix) {
        const std::vector<SameFile> groups = group_by_file(inputs);
        in_parallel(groups.size(), run, "Fixing", [&](std::size_t index, unsigned) {
            checker.repair_and_check(inputs, groups[index], *run.fix, results);
        });
    } else {
        in_parallel(inputs.size(), run, "Checking", [&](std::size_t index, unsigned) {
            results[index] = checker.check(inputs[index]);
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
    waivers.apply(report);
    return report;
}

}  // namespace sframe::lint
