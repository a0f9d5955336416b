// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/run/run.hpp"

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <future>
#include <mutex>

#include "elf/archive.hpp"
#include "elf/elf_file.hpp"

namespace sframe::lint {
namespace {

namespace fs = std::filesystem;

struct Input {
    std::string path;
    Origin origin;
    std::string failure;
    std::vector<FileReport> reports;
};

FileReport failed(const std::string& path, const std::string& cause) {
    FileReport report;
    report.path = path;
    report.status = Status::failed;
    report.failure = cause;
    return report;
}

// Links are not followed: they lead in circles, out of the tree, or to a file that is in it too.
void search(const fs::path& directory, std::vector<Input>& inputs) {
    std::error_code error;
    std::vector<fs::directory_entry> entries;
    for (fs::directory_iterator entry(directory, error), end; entry != end;
         entry.increment(error)) {
        entries.push_back(*entry);
    }
    if (error) {
        inputs.push_back({directory, Origin::found, "cannot list: " + error.message(), {}});
    }
    std::sort(entries.begin(), entries.end());
    for (const fs::directory_entry& entry : entries) {
        if (entry.is_symlink(error)) {
            continue;
        }
        if (entry.is_directory(error)) {
            search(entry.path(), inputs);
        } else if (entry.is_regular_file(error) || error) {
            inputs.push_back({entry.path(), Origin::found, {}, {}});
        }
    }
}

std::vector<Input> list_inputs(const std::vector<std::string>& paths) {
    std::vector<Input> inputs;
    for (const std::string& path : paths) {
        std::error_code reported_on_opening;
        if (fs::is_directory(path, reported_on_opening)) {
            search(path, inputs);
        } else {
            inputs.push_back({path, Origin::named, {}, {}});
        }
    }
    return inputs;
}

void check_input(Input& input, const Options& options) {
    if (!input.failure.empty()) {
        input.reports.push_back(failed(input.path, input.failure));
        return;
    }
    try {
        for_each_elf(input.path, input.origin, [&](const File& file, const std::string& member) {
            FileReport& report =
                input.reports.emplace_back(check_file(file, options, input.origin));
            report.path = input.path;
            report.member = member;
        });
    } catch (const FileError& error) {
        input.reports.push_back(failed(input.path, error.cause()));
    }
}

void check_inputs(std::vector<Input>& inputs, const Options& options, unsigned jobs,
                  const Progress& progress) {
    std::atomic<std::size_t> next = 0;
    std::mutex progress_lock;
    std::size_t done = 0;
    const auto work = [&] {
        for (std::size_t index = next++; index < inputs.size(); index = next++) {
            check_input(inputs[index], options);
            if (progress) {
                const std::lock_guard guard(progress_lock);
                progress(++done, inputs.size());
            }
        }
    };
    std::vector<std::future<void>> helpers;
    while (helpers.size() + 1 < std::min<std::size_t>(jobs, inputs.size())) {
        helpers.push_back(std::async(std::launch::async, work));
    }
    work();
    for (std::future<void>& helper : helpers) {
        helper.get();
    }
}

}  // namespace

void for_each_elf(const std::string& path, Origin origin,
                  const std::function<void(const File&, const std::string&)>& visit) {
    const File file = File::open(path);
    if (file.starts_with(elf_magic)) {
        visit(file, "");
        return;
    }
    std::string complaint = "is not an ELF file or a static archive";
    if (is_thin_archive(file)) {
        complaint = "is a thin archive, which holds only names; check the object files themselves";
    } else if (is_archive(file)) {
        complaint = "is an archive with no ELF member";
        for (const ArchiveMember& member : archive_members(file)) {
            const Bytes bytes = file.read(member.offset, member.size);
            if (as_text(bytes).starts_with(elf_magic)) {
                visit(File::from_bytes(bytes, path + "(" + member.name + ")"), member.name);
                complaint.clear();
            }
        }
    }
    if (origin == Origin::named && !complaint.empty()) {
        throw FileError(path, complaint);
    }
}

Report lint_paths(const std::vector<std::string>& paths, const Policy& policy, unsigned jobs,
                  const Progress& progress) {
    const Options options = options_for(policy);
    std::vector<Input> inputs = list_inputs(paths);
    check_inputs(inputs, options, jobs, progress);

    Report report;
    report.fail_on = policy.fail_on;
    for (Input& input : inputs) {
        std::ranges::move(input.reports, std::back_inserter(report.files));
    }
    // A gate that is pointed at the wrong directory must not pass.
    if (report.files.empty()) {
        for (const std::string& path : paths) {
            report.files.push_back(failed(path, "has no ELF file in it"));
        }
    }
    apply_waivers(policy, report);
    return report;
}

}  // namespace sframe::lint
