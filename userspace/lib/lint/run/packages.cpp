// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/run/packages.hpp"

#include <utility>

#include "lint/run/parallel.hpp"

namespace sframe::lint {
namespace {

constexpr std::string_view debug_folder = "/usr/lib/debug";
// Packages for several architectures have their debug files at the same paths.
constexpr std::size_t max_namesakes = 16;

std::vector<Member> unpack_input(Input& input, Spool& spool, unsigned threads) {
    try {
        if (auto members = unpack(File::open(input.path), spool, threads)) {
            input.package = Input::Package::without_code;
            return std::move(*members);
        }
    } catch (const FileError& error) {
        input.failure = error.cause();
    }
    return {};
}

}  // namespace

Packages::Packages(std::vector<Input>& inputs, const Policy& policy, const RunOptions& run,
                   Report& report) {
    std::vector<Spool> spools(run.jobs);
    std::vector<std::vector<Member>> members(inputs.size());
    in_parallel(inputs.size(), run, "Unpacking", [&](std::size_t index, unsigned thread) {
        if (inputs[index].origin == Origin::named) {
            members[index] = unpack_input(inputs[index], spools[thread], run.jobs);
        }
    });

    const std::vector<Input> listed = std::exchange(inputs, {});
    for (std::size_t index = 0; index < listed.size(); ++index) {
        const std::size_t package = inputs.size();
        inputs.push_back(listed[index]);
        const std::string& path = listed[index].path;
        for (Member& member : std::exchange(members[index], {})) {
            remember(member);
            if (member.passed_over.empty()) {
                inputs[package].package = Input::Package::with_code;
            }
            std::string name = path + '(' + member.name + ')';
            if (is_excluded(policy, report.project, name) ||
                is_excluded_member(policy, member.path)) {
                report.passed_over.push_back({std::move(name), "is excluded"});
            } else if (!member.passed_over.empty()) {
                report.passed_over.push_back({std::move(name), std::string(member.passed_over)});
            } else {
                inputs.push_back(
                    {path, Origin::found, member.failure, Input::Package::no, std::move(member)});
            }
        }
    }
}

void Packages::remember(const Member& member) {
    if (!member.code) {
        return;
    }
    if (std::vector<Spooled>& namesakes = code_[member.path]; namesakes.size() < max_namesakes) {
        namesakes.push_back(*member.code);
        most_namesakes_ = std::max(most_namesakes_, namesakes.size());
    }
    if (const std::size_t at = member.path.find(debug_folder); at != std::string::npos) {
        staged_trees_.insert(member.path.substr(0, at));
    }
}

void Packages::extend(DebugSearch& search, const Input& input) const {
    for (std::size_t nth = 0; nth < most_namesakes_; ++nth) {
        search.roots.emplace_back([this, nth](const std::string& path) -> std::optional<File> {
            const auto found = code_.find(std::filesystem::path(path).lexically_normal());
            if (found == code_.end() || nth >= found->second.size()) {
                return std::nullopt;
            }
            return found->second[nth].open(path);
        });
    }
    if (!input.member) {
        return;
    }
    const std::string_view path = search.installed_path = input.member->path;
    for (std::size_t end = path.find('/', 1); end != path.npos; end = path.find('/', end + 1)) {
        if (const auto top = staged_trees_.find(path.substr(0, end)); top != staged_trees_.end()) {
            search.directories.push_back(*top + std::string(debug_folder));
        }
    }
}

}  // namespace sframe::lint
