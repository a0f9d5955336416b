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

NewFile::Place::Place(std::string its_path, Link link)
    : path(std::move(its_path)),
      target(link == Link::follow ? follow_links(path) : fs::path(path)),
      temporary(target.parent_path() / fmt::format(".sframe-{:08x}.tmp", std::random_device{}())) {}

NewFile::NewFile(std::string path, mode_t mode, Link link) {
    Place& place = places_.emplace_back(std::move(path), link);
    // Past `ulimit -f`, a write then fails and does not kill. Unlike SIG_IGN, no child inherits it.
    std::signal(SIGXFSZ, [](int) {});

    // A kill leaves nothing of a file that has no name. NFS has no such files, and giving one
    // its name takes /proc.
    const fs::path folder = place.target.parent_path() / ".";
    fd_.reset(open(folder.c_str(), O_RDWR | O_TMPFILE | O_CLOEXEC, mode));
    if (!fd_ || access(path_through(fd_).c_str(), F_OK) != 0) {
        fd_.reset(open(place.temporary.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode));
        place.exists = true;
    }
    if (!fd_) {
        throw FileError::from_errno(place.path, "cannot create a file in its folder");
    }
}

NewFile::~NewFile() {
    for (const Place& place : places_) {
        if (place.exists) {
            unlink(place.temporary.c_str());
        }
    }
}

void NewFile::commit(std::span<const std::string> other_paths) {
    const std::string name = places_.front().path;
    if (fsync(fd()) != 0) {
        throw FileError::from_errno(name, "cannot write");
    }
    const fs::path source =
        places_.front().exists ? places_.front().temporary : fs::path(path_through(fd_));
    for (const std::string& path : other_paths) {
        places_.emplace_back(path, Link::follow);
    }
    const auto failure = [&](const Place& place, const std::string& action) {
        return FileError::from_errno(name, place.path == name ? action : action + " " + place.path);
    };
    // A folder that is full or read-only shows here, before any file has been replaced.
    for (Place& place : places_) {
        if (!place.exists && linkat(AT_FDCWD, source.c_str(), AT_FDCWD, place.temporary.c_str(),
                                    AT_SYMLINK_FOLLOW) != 0) {
            throw failure(place, "cannot write");
        }
        place.exists = true;
    }
    for (Place& place : places_) {
        if (rename(place.temporary.c_str(), place.target.c_str()) != 0) {
            throw failure(place, "cannot replace");
        }
        place.exists = false;
    }
}

}  // namespace sframe
