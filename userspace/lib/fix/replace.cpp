// SPDX-License-Identifier: GPL-2.0-or-later
#include "fix/replace.hpp"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/xattr.h>

#include <algorithm>
#include <map>
#include <sstream>

#include <fmt/core.h>

#include "base/output.hpp"
#include "elf/elf_file.hpp"

namespace sframe::fix {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t copy_bytes = 1 << 18;

// In reverse, so that "user.*" is set before the access list, which can take away the right to.
using Attributes = std::map<std::string, std::string, std::greater<>>;

Attributes read_attributes(int fd, const std::string& path) {
    std::string buffer(std::max(XATTR_LIST_MAX, XATTR_SIZE_MAX), '\0');
    const auto result = [&](ssize_t length) {
        if (length < 0 && errno != ENOTSUP) {
            throw FileError::from_errno(path, "cannot read its extended attributes");
        }
        return buffer.substr(0, std::max<ssize_t>(length, 0));
    };
    Attributes attributes;
    std::istringstream names(result(flistxattr(fd, buffer.data(), buffer.size())));
    for (std::string name; std::getline(names, name, '\0');) {
        attributes[name] = result(fgetxattr(fd, name.c_str(), buffer.data(), buffer.size()));
    }
    return attributes;
}

void write_at(int fd, std::uint64_t offset, Bytes bytes, const std::string& path) {
    if (lseek(fd, static_cast<off_t>(offset), SEEK_SET) < 0) {
        throw FileError::from_errno(path, "cannot write");
    }
    write_all(fd, bytes, path);
}

// Long runs of zeros stay holes.
void write_content(const File& old, const Rewrite& rewrite, int fd) {
    std::vector<std::uint8_t> chunk;
    for (std::uint64_t offset = 0; offset < rewrite.kept_bytes; offset += chunk.size()) {
        chunk.resize(std::min(copy_bytes, rewrite.kept_bytes - offset));
        old.copy(offset, chunk);
        if (as_text(chunk).find_first_not_of('\0') != std::string_view::npos) {
            write_at(fd, offset, chunk, old.name());
        }
    }
    for (const Patch& patch : rewrite.patches) {
        write_at(fd, patch.offset, patch.bytes, old.name());
    }
}

bool is_in_system(const fs::path& real) {
    const std::string top = std::next(real.begin()) == real.end() ? "" : *std::next(real.begin());
    return top == "usr" || top == "bin" || top == "sbin" || top.starts_with("lib");
}

// A copied or staged tree has absolute links that lead back into the running system.
void refuse_link_into_system(const std::string& path) {
    std::error_code unknown;
    const fs::path real = fs::canonical(path, unknown);
    const fs::path folder = fs::canonical(fs::absolute(path, unknown).parent_path(), unknown);
    if (!real.empty() && !folder.empty() && is_in_system(real) && !is_in_system(folder)) {
        throw FileError(path, fmt::format("is a link to the system's {}; name that file if it is "
                                          "meant",
                                          real.string()));
    }
}

bool is_signature(const Section& section) {
    const std::string_view name = section.name;
    return name.ends_with(".sig") || name.ends_with("_sig") || name.ends_with(".sign") ||
           name.ends_with("signature") || name.ends_with(".integrity");
}

}  // namespace

Original::Original(std::vector<std::string> paths)
    : paths_(std::move(paths)), file_(File::open(paths_.front())) {
    fstat(file_.fd(), &status_);
}

void Original::refuse_if_signed() const {
    const auto refuse = [&](std::string_view where) {
        throw FileError(file_.name(), fmt::format("is signed or has a checksum, in {}; fix it "
                                                  "before that is made",
                                                  where));
    };
    const Attributes attributes = read_attributes(file_.fd(), file_.name());
    for (const char* name : {"security.ima", "security.evm", "user.ima"}) {
        if (attributes.contains(name)) {
            refuse(fmt::format("the attribute {}", name));
        }
    }
    struct statx extended {};
    if (statx(file_.fd(), "", AT_EMPTY_PATH, 0, &extended) == 0 &&
        (extended.stx_attributes & STATX_ATTR_VERITY) != 0) {
        refuse("fs-verity");
    }
    const ElfFile elf(file_);
    for (const Section& section : elf.sections()) {
        if (is_signature(section) && section.size != 0) {
            refuse(fmt::format("the section {}", section.name));
        }
    }
    // In FIPS mode, a cryptographic library checks itself against such a file.
    for (const std::string& path : paths_) {
        std::error_code absent;
        const fs::path real = fs::canonical(path, absent);
        for (const fs::path& beside :
             {real.parent_path() / ("." + real.filename().string() + ".hmac"),
              fs::path(real).replace_extension(".chk"), fs::path(real) += ".sig"}) {
            if (fs::exists(beside, absent)) {
                refuse(beside.filename().string());
            }
        }
    }
}

// A change of owner clears capabilities and the set-user-id bit, so it comes first.
void Original::copy_attributes(int to) const {
    const std::string& path = file_.name();
    if (fchown(to, status_.st_uid, status_.st_gid) != 0) {
        throw FileError::from_errno(path, "cannot keep its owner");
    }
    const Attributes wanted = read_attributes(file_.fd(), path);
    const Attributes inherited = read_attributes(to, path);
    for (const auto& [name, value] : wanted) {
        const auto same = inherited.find(name);
        if ((same == inherited.end() || same->second != value) &&
            fsetxattr(to, name.c_str(), value.data(), value.size(), 0) != 0) {
            throw FileError::from_errno(path, "cannot keep its attribute " + name);
        }
    }
    // The folder's default access list
    for (const auto& [name, value] : inherited) {
        if (name.starts_with("system.") && !wanted.contains(name) &&
            fremovexattr(to, name.c_str()) != 0) {
            throw FileError::from_errno(path, "cannot keep it free of the attribute " + name);
        }
    }
    struct stat status {};
    if (fchmod(to, status_.st_mode & ALLPERMS) != 0 || fstat(to, &status) != 0 ||
        status.st_mode != status_.st_mode) {
        throw FileError(path, "cannot keep its mode");
    }
}

File Original::prepare(const Rewrite& rewrite) {
    const std::string& path = file_.name();
    std::ranges::for_each(paths_, refuse_link_into_system);
    if (status_.st_nlink > paths_.size()) {
        throw FileError(path, fmt::format("has {} hard links, {} of them outside what was named, "
                                          "which would keep the old content; name them all, or "
                                          "fix a copy",
                                          status_.st_nlink, status_.st_nlink - paths_.size()));
    }
    refuse_if_signed();
    const int fd = new_file_.emplace(path, S_IRUSR | S_IWUSR).fd();
    write_content(file_, rewrite, fd);
    copy_attributes(fd);
    Fd copy(fcntl(fd, F_DUPFD_CLOEXEC, 0));
    if (!copy) {
        throw FileError::from_errno(path, "cannot read what was written");
    }
    return File::from_fd(std::move(copy), path);
}

void Original::replace() {
    const auto identity = [](const struct stat& status) {
        return std::tuple(status.st_dev, status.st_ino, status.st_size, status.st_ctim.tv_sec,
                          status.st_ctim.tv_nsec);
    };
    for (const std::string& path : paths_) {
        struct stat now {};
        if (stat(path.c_str(), &now) != 0 || identity(now) != identity(status_)) {
            throw FileError(file_.name(), "was changed by another process meanwhile");
        }
    }
    new_file_.value().commit(std::span(paths_).subspan(1));
}

}  // namespace sframe::fix
