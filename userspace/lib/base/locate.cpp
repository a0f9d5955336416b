// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/locate.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

namespace sframe {

Fd locate(const std::string& path, int flags) {
    return Fd(open(path.c_str(), O_PATH | O_CLOEXEC | flags));
}

Fd locate_in_root(const Fd& root, const std::string& path) {
    const open_how how{.flags = O_PATH | O_CLOEXEC, .mode = 0, .resolve = RESOLVE_IN_ROOT};
    return Fd(syscall(SYS_openat2, root.get(), path.c_str(), &how, sizeof(how)));
}

std::string path_through(const Fd& handle) {
    return "/proc/self/fd/" + std::to_string(handle.get());
}

std::optional<File> open_located(const Fd& handle, const std::string& name) {
    struct statfs system {};
    if (fstatfs(handle.get(), &system) != 0) {
        return std::nullopt;
    }
    // These show devices, a PCI card's memory for one, as regular files.
    for (const long type : {SYSFS_MAGIC, PROC_SUPER_MAGIC, DEBUGFS_MAGIC, TRACEFS_MAGIC}) {
        if (system.f_type == type) {
            return std::nullopt;
        }
    }
    try {
        const File file = File::open(path_through(handle));
        return File::from_fd(Fd(fcntl(file.fd(), F_DUPFD_CLOEXEC, 0)), name);
    } catch (const FileError&) {
        return std::nullopt;
    }
}

}  // namespace sframe
