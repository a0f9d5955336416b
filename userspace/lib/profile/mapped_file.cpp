// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/mapped_file.hpp"

#include <linux/magic.h>
#include <sys/vfs.h>

#include <fmt/core.h>

#include "base/locate.hpp"

namespace sframe::profile {
namespace {

// On these, stat(2) and a mapping give different device numbers for one file.
bool has_two_device_numbers(const Fd& handle) {
    struct statfs system {};
    return fstatfs(handle.get(), &system) == 0 &&
           (system.f_type == BTRFS_SUPER_MAGIC || system.f_type == OVERLAYFS_SUPER_MAGIC);
}

}  // namespace

std::optional<File> MappedFile::open_if_same(const std::string& path) {
    // To a watcher of a device, even a handle looks like an open, so look before taking one.
    if (stat(path.c_str(), &status_) != 0 || !S_ISREG(status_.st_mode)) {
        return std::nullopt;
    }
    const Fd handle = locate(path);
    if (fstat(handle.get(), &status_) != 0 || status_.st_ino != id_.inode ||
        (status_.st_dev != id_.device && !has_two_device_numbers(handle))) {
        return std::nullopt;
    }
    return open_located(handle, id_.path);
}

void MappedFile::open(pid_t pid, std::uint64_t start, std::uint64_t end) {
    if (id_.inode == 0) {
        if (id_.path == "[vdso]") {
            file_ = own_vdso();
        }
        return;
    }
    // The first reaches a deleted file, the second an unmapped one, the last outlives the process.
    const std::string root = fmt::format("/proc/{}/root", pid);
    for (const std::string& way :
         {fmt::format("/proc/{}/map_files/{:x}-{:x}", pid, start, end), root + path(), path()}) {
        try {
            if (auto file = open_if_same(way); file && file->starts_with(elf_magic)) {
                file_ = std::move(file);
                root_ = locate(root);
                return;
            }
        } catch (const FileError&) {
            continue;
        }
    }
}

bool MappedFile::is_jit() const {
    return !is_open() &&
           (id_.path == "[anon]" || id_.path == "/dev/zero" || id_.path.starts_with("/memfd:"));
}

bool MappedFile::has_changed() const {
    struct stat now {};
    return file_ && fstat(file_->fd(), &now) == 0 &&
           (now.st_size != status_.st_size || now.st_mtim.tv_sec != status_.st_mtim.tv_sec ||
            now.st_mtim.tv_nsec != status_.st_mtim.tv_nsec);
}

symbols::CodeFile* MappedFile::code() {
    if (!std::exchange(was_read_, true) && file_ && !has_changed()) {
        try {
            code_ = std::make_unique<symbols::CodeFile>(*file_, Roots{path_through(root_), ""});
        } catch (const FileError&) {
            return nullptr;
        }
    }
    return code_.get();
}

}  // namespace sframe::profile
