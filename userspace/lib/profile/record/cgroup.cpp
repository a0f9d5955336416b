// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/record/cgroup.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <fstream>

#include <fmt/core.h>

#include "base/file.hpp"

namespace sframe::record {
namespace {

namespace fs = std::filesystem;

bool is_cgroup(const fs::path& folder) {
    struct statfs system {};
    return statfs((folder / ".").c_str(), &system) == 0 && system.f_type == CGROUP2_SUPER_MAGIC;
}

// Groups come and go, so an error only ends a listing.
void list_processes(const fs::path& folder, std::vector<pid_t>& pids) {
    std::ifstream members(folder / "cgroup.procs");
    for (pid_t pid = 0; members >> pid;) {
        pids.push_back(pid);
    }
    std::error_code error;
    for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
        if (entry->is_directory(error)) {
            list_processes(entry->path(), pids);
        }
    }
}

}  // namespace

std::optional<std::string> cgroup_of(pid_t pid) {
    constexpr std::string_view version_2 = "0::";
    std::ifstream groups(fmt::format("/proc/{}/cgroup", pid));
    for (std::string line; std::getline(groups, line);) {
        if (line.starts_with(version_2)) {
            return line.substr(version_2.size());
        }
    }
    return std::nullopt;
}

Cgroup::Cgroup(const std::string& name) {
    folder_ = is_cgroup(name) ? name : "/sys/fs/cgroup/" + name;
    if (name.empty() || !is_cgroup(folder_)) {
        throw FileError(name, "is not a version 2 cgroup; see /proc/PID/cgroup for a process's");
    }
    folder_ = fs::canonical(folder_);
    fd_.reset(open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!fd_) {
        throw FileError::from_errno(name, "cannot open");
    }
    fs::path mount = folder_;
    while (mount.has_relative_path() && is_cgroup(mount.parent_path())) {
        mount = mount.parent_path();
    }
    path_ = folder_.string().substr(mount.string().size()) + '/';
}

bool Cgroup::contains(pid_t pid) const {
    const std::optional<std::string> path = cgroup_of(pid);
    return path && (*path + '/').starts_with(path_);
}

std::vector<pid_t> Cgroup::processes() const {
    std::vector<pid_t> pids;
    list_processes(folder_, pids);
    return pids;
}

}  // namespace sframe::record
