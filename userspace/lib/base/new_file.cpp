// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/new_file.hpp"

#include <fcntl.h>

#include <csignal>
#include <random>

#include <fmt/core.h>

#include "base/locate.hpp"

namespace sframe {
namespace {

namespace fs = std::filesystem;

constexpr int max_link_depth = 40;

// Unlike fs::canonical, it follows a link to a file that is yet to be made.
fs::path follow_links(fs::path path) {
    for (int depth = 0; depth < max_link_depth; ++depth) {
        std::error_code not_a_link;
        const fs::path target = fs::read_symlink(path, not_a_link);
        if (not_a_link) {
            break;
        }
        path = path.parent_path() / target;
    }
    return path;
}

}  // namespace

NewFile::NewFile(std::string path, mode_t mode, Link link)
    : path_(std::move(path)),
      target_(link == Link::follow ? follow_links(path_) : fs::path(path_)),
      temporary_(target_.parent_path() /
                 fmt::format(".sframe-{:08x}.tmp", std::random_device{}())) {
    // Past `ulimit -f`, a write then fails and does not kill. Unlike SIG_IGN, no child inherits it.
    std::signal(SIGXFSZ, [](int) {});

    // A kill leaves nothing of a file that has no name. NFS has no such files, and giving one
    // its name takes /proc.
    fd_.reset(open((target_.parent_path() / ".").c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, mode));
    if (!fd_ || access(path_through(fd_).c_str(), F_OK) != 0) {
        fd_.reset(open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
        has_name_ = true;
    }
    if (!fd_) {
        throw FileError::from_errno(path_, "cannot create a file in its folder");
    }
}

NewFile::~NewFile() {
    if (has_name_) {
        unlink(temporary_.c_str());
    }
}

void NewFile::commit() {
    if (fsync(fd()) != 0 || (!has_name_ && linkat(AT_FDCWD, path_through(fd_).c_str(), AT_FDCWD,
                                                  temporary_.c_str(), AT_SYMLINK_FOLLOW) != 0)) {
        throw FileError::from_errno(path_, "cannot write");
    }
    has_name_ = true;
    if (rename(temporary_.c_str(), target_.c_str()) != 0) {
        throw FileError::from_errno(path_, "cannot replace");
    }
    has_name_ = false;
}

}  // namespace sframe
