// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/model/project.hpp"

#include <algorithm>
#include <vector>

namespace sframe::lint {
namespace {

namespace fs = std::filesystem;

constexpr const char* config_name = ".sframe-lint.toml";

bool has_entry(const fs::path& path) {
    std::error_code absent;
    return exists(fs::symlink_status(path, absent));
}

// The nearest first. Anyone can leave a file in a folder such as /tmp, so the search ends below.
std::vector<fs::path> enclosing_folders() {
    std::error_code unknown;
    std::vector<fs::path> folders{fs::current_path(unknown)};
    while (folders.back().has_relative_path() && !has_entry(folders.back() / ".git")) {
        fs::path parent = folders.back().parent_path();
        const fs::perms shared = fs::perms::others_write | fs::perms::sticky_bit;
        if ((fs::status(parent, unknown).permissions() & shared) == shared) {
            break;
        }
        folders.push_back(std::move(parent));
    }
    return folders;
}

std::optional<fs::path> nearest_with(const char* name) {
    const std::vector<fs::path> folders = enclosing_folders();
    const auto found = std::ranges::find_if(
        folders, [&](const fs::path& folder) { return has_entry(folder / name); });
    return found == folders.end() ? std::nullopt : std::optional(*found);
}

}  // namespace

std::optional<fs::path> find_config() {
    const std::optional<fs::path> folder = nearest_with(config_name);
    if (!folder) {
        return std::nullopt;
    }
    return (fs::proximate(*folder) / config_name).lexically_normal();
}

Project Project::find() {
    Project project;
    project.top_ = nearest_with(".git").value_or(
        nearest_with(config_name).value_or(enclosing_folders().front()));
    return project;
}

std::string Project::path_of(const std::string& path) const {
    std::error_code unknown;
    const fs::path whole = fs::absolute(path, unknown).lexically_normal();
    // A compiler records its folder as the shell names it, which can be through a link.
    for (const bool resolve : {false, true}) {
        const fs::path place =
            resolve ? fs::weakly_canonical(whole.parent_path(), unknown) / whole.filename() : whole;
        const fs::path inside = place.lexically_relative(top_);
        if (!inside.empty() && *inside.begin() != "..") {
            return inside;
        }
    }
    return whole;
}

// What is still relative was made so by -ffile-prefix-map, which counts from the project's top.
std::string Project::path_of(const SourceLine& source) const {
    const fs::path path = (fs::path(source.directory) / source.file).lexically_normal();
    return path.is_absolute() ? path_of(path.string()) : path.string();
}

}  // namespace sframe::lint
