// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "base/fd.hpp"

namespace sframe::record {

// The path of its version 2 group, as /proc gives it.
std::optional<std::string> cgroup_of(pid_t pid);

// A version 2 control group, with those below it.
class Cgroup {
public:
    // A folder, or a path below /sys/fs/cgroup as /proc/PID/cgroup gives it. Throws FileError.
    explicit Cgroup(const std::string& name);

    int fd() const { return fd_.get(); }
    bool contains(pid_t pid) const;
    std::vector<pid_t> processes() const;

private:
    std::filesystem::path folder_;
    std::string path_;  // as /proc gives it, with a slash at the end
    Fd fd_;
};

}  // namespace sframe::record
