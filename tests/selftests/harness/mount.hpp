// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <sys/mount.h>

#include "support/process.hpp"

namespace selftest {

// A file system, mounted on a directory of its own.
class Mount {
public:
    explicit Mount(const std::string& type, const std::string& options = "") {
        check(mount("selftest", path().c_str(), type.c_str(), 0, options.c_str()), "mount " + type);
    }
    Mount(const Mount&) = delete;
    Mount& operator=(const Mount&) = delete;
    ~Mount() { umount2(path().c_str(), MNT_DETACH); }

    const std::string& path() const { return directory_.path(); }
    std::string operator/(const std::string& name) const { return directory_ / name; }

private:
    TempDir directory_;
};

}  // namespace selftest
