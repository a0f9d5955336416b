// SPDX-License-Identifier: GPL-2.0-or-later
#include "ctl/output_folder.hpp"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include <set>

#include "base/locate.hpp"
#include "base/new_file.hpp"
#include "base/output.hpp"

namespace sframe::ctl {

OutputFolder::OutputFolder(std::string path, std::optional<record::User> owner, bool make)
    : path_(std::move(path)), owner_(std::move(owner)) {
    const bool is_new = make && mkdir(path_.c_str(), ACCESSPERMS) == 0;
    if (make && !is_new && errno != EEXIST) {
        throw FileError::from_errno(path_, "cannot create");
    }
    handle_.reset(open(path_.c_str(), O_DIRECTORY | O_CLOEXEC | (is_new ? O_NOFOLLOW : 0)));
    if (!handle_ || access(path_through(handle_).c_str(), W_OK) != 0 ||
        (is_new && owner_ && fchown(handle_.get(), owner_->uid, owner_->gid) != 0)) {
        throw FileError::from_errno(path_, "cannot write files there");
    }
}

void OutputFolder::write(const std::string& name, std::string_view content) const {
    try {
        NewFile file(path_through(handle_) + '/' + name, DEFFILEMODE, NewFile::Link::replace);
        write_all(file.fd(), as_bytes(content), name);
        if (owner_ && fchown(file.fd(), owner_->uid, owner_->gid) != 0) {
            throw FileError::from_errno(name, "cannot give it to the user");
        }
        file.commit();
    } catch (const FileError& error) {
        throw FileError(std::filesystem::path(path_) / name, error.cause());
    }
}

void OutputFolder::keep_last(std::size_t count, const std::string& pattern) const {
    std::set<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(path_through(handle_))) {
        if (fnmatch(pattern.c_str(), entry.path().filename().c_str(), 0) == 0) {
            names.insert(entry.path().filename());
        }
    }
    // A collector may have taken it meanwhile.
    for (; names.size() > count; names.erase(names.begin())) {
        if (unlinkat(handle_.get(), names.begin()->c_str(), 0) != 0 && errno != ENOENT) {
            throw FileError::from_errno(path_ + '/' + *names.begin(), "cannot remove");
        }
    }
}

}  // namespace sframe::ctl
