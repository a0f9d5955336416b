// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/output.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <filesystem>
#include <optional>
#include <random>

#include <fmt/core.h>

namespace sframe {
namespace {

namespace fs = std::filesystem;

constexpr int max_link_depth = 40;

// The path can be /dev/stdout with a file behind it, perhaps one opened for appending.
std::optional<int> standard_stream(const std::string& path) {
    for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) {
        if (is_open_as(path, fd)) {
            return fd;
        }
    }
    return std::nullopt;
}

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

void replace(const std::string& path, Bytes content, std::optional<mode_t> mode) {
    const fs::path target = follow_links(path);
    const fs::path temporary =
        target.parent_path() / fmt::format(".sframe-{:08x}.tmp", std::random_device{}());
    const Fd fd(open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                     mode.value_or(DEFFILEMODE)));
    if (!fd) {
        throw FileError::from_errno(path, "cannot create");
    }
    try {
        write_all(fd.get(), content, path);
        if ((mode && fchmod(fd.get(), *mode) != 0) || fsync(fd.get()) != 0 ||
            rename(temporary.c_str(), target.c_str()) != 0) {
            throw FileError::from_errno(path, "cannot write");
        }
    } catch (const FileError&) {
        unlink(temporary.c_str());
        throw;
    }
}

}  // namespace

void require_writable(const std::string& path) {
    struct stat status {};
    const bool exists = stat(path.c_str(), &status) == 0;
    if (exists && S_ISDIR(status.st_mode)) {
        throw FileError(path, "is a directory");
    }
    const std::string directory = path.substr(0, path.rfind('/') + 1) + '.';
    if (access((exists ? path : directory).c_str(), W_OK) != 0) {
        throw FileError::from_errno(path, "cannot create");
    }
}

bool is_open_as(const std::string& path, int fd) {
    struct stat named {};
    struct stat open {};
    return stat(path.c_str(), &named) == 0 && fstat(fd, &open) == 0 &&
           named.st_dev == open.st_dev && named.st_ino == open.st_ino;
}

void write_all(int fd, Bytes content, const std::string& name) {
    while (!content.empty()) {
        const ssize_t written = write(fd, content.data(), content.size());
        if (written >= 0) {
            content = content.subspan(written);
        } else if (errno != EINTR) {
            throw FileError::from_errno(name, "cannot write");
        }
    }
}

void write_file(const std::string& path, Bytes content) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0) {
        if (errno != ENOENT) {
            throw FileError::from_errno(path, "cannot create");
        }
        replace(path, content, std::nullopt);
    } else if (const auto stream = standard_stream(path)) {
        write_all(*stream, content, path);
    } else if (S_ISREG(status.st_mode) && status.st_nlink != 0) {
        replace(path, content, status.st_mode & ACCESSPERMS);
    } else {
        const Fd fd(open(path.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC | O_NOCTTY));
        if (!fd) {
            throw FileError::from_errno(path, "cannot open");
        }
        write_all(fd.get(), content, path);
    }
}

}  // namespace sframe
