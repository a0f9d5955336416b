// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/mapped_file.hpp"

#include <linux/magic.h>
#include <sys/vfs.h>

#include <fmt/core.h>

#include "base/locate.hpp"
#include "elf/elf_file.hpp"

namespace sframe::profile {
namespace {

// On these, stat(2) and a mapping give different device numbers for one file.
bool has_two_device_numbers(const Fd& handle) {
    struct statfs system {};
    return fstatfs(handle.get(), &system) == 0 &&
           (system.f_type == BTRFS_SUPER_MAGIC || system.f_type == OVERLAYFS_SUPER_MAGIC);
}

// To a watcher of a device, even a handle looks like an open, so look before taking one.
Fd locate_regular(const std::string& path) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) ? locate(path) : Fd();
}

std::shared_ptr<OpenFile> open_if_same(const FileId& id, const Fd& handle) {
    struct stat status {};
    if (fstat(handle.get(), &status) != 0 || status.st_ino != id.inode ||
        (status.st_dev != id.device && !has_two_device_numbers(handle))) {
        return nullptr;
    }
    try {
        const std::optional<File> file = open_located(handle, id.path);
        return file && file->starts_with(elf_magic)
                   ? std::make_shared<OpenFile>(OpenFile{*file, status, Fd()})
                   : nullptr;
    } catch (const FileError&) {
        return nullptr;
    }
}

}  // namespace

bool OpenFile::has_changed() const {
    struct stat now {};
    return fstat(file.fd(), &now) == 0 &&
           (now.st_size != status.st_size || now.st_mtim.tv_sec != status.st_mtim.tv_sec ||
            now.st_mtim.tv_nsec != status.st_mtim.tv_nsec);
}

void MappedFile::open(pid_t pid, std::uint64_t start, std::uint64_t end) {
    if (id_.inode == 0) {
        if (id_.path == "[vdso]") {
            contents_ = std::make_shared<OpenFile>(OpenFile{own_vdso(), {}, Fd()});
        }
        return;
    }
    // The first reaches a deleted file, the second an unmapped one, the last outlives the process.
    const std::string root = fmt::format("/proc/{}/root", pid);
    for (const std::string& way :
         {fmt::format("/proc/{}/map_files/{:x}-{:x}", pid, start, end), root + path(), path()}) {
        if (const std::shared_ptr<OpenFile> file = open_if_same(id_, locate_regular(way))) {
            file->root = locate(root);
            contents_ = file;
            return;
        }
    }
}

bool MappedFile::is_jit() const {
    return !contents_ &&
           (id_.path == "[anon]" || id_.path == "/dev/zero" || id_.path.starts_with("/memfd:"));
}

}  // namespace sframe::profile
