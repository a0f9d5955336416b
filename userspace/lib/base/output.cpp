// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/output.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <optional>

#include "base/new_file.hpp"

namespace sframe {
namespace {

// The path can be /dev/stdout with a file behind it, perhaps one opened for appending.
std::optional<int> standard_stream(const std::string& path) {
    for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) {
        if (is_open_as(path, fd)) {
            return fd;
        }
    }
    return std::nullopt;
}

void replace(const std::string& path, Bytes content, std::optional<mode_t> mode) {
    NewFile file(path, mode.value_or(DEFFILEMODE));
    write_all(file.fd(), content, path);
    if (mode && fchmod(file.fd(), *mode) != 0) {
        throw FileError::from_errno(path, "cannot write");
    }
    file.commit();
}

}  // namespace

void require_writable(const std::string& path) {
    if (standard_stream(path)) {
        return;
    }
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
    // A build's chroot may have neither /dev nor /proc.
    if (path == standard_output && fd == STDOUT_FILENO) {
        return true;
    }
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
    if (const auto stream = standard_stream(path)) {
        write_all(*stream, content, path);
    } else if (stat(path.c_str(), &status) != 0) {
        if (errno != ENOENT) {
            throw FileError::from_errno(path, "cannot create");
        }
        replace(path, content, std::nullopt);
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
