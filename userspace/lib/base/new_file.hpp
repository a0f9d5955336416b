// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <filesystem>

#include "base/file.hpp"

namespace sframe {

// A file that takes its place whole or not at all: nothing shows at the path before commit().
// Failures throw FileError.
class NewFile {
public:
    enum class Link { follow, replace };  // what becomes of a symbolic link at the path

    NewFile(std::string path, mode_t mode, Link link = Link::follow);
    NewFile(const NewFile&) = delete;
    NewFile& operator=(const NewFile&) = delete;
    ~NewFile();

    int fd() const { return fd_.get(); }
    void commit();

private:
    std::string path_;
    std::filesystem::path target_;
    std::filesystem::path temporary_;
    bool has_name_ = false;
    Fd fd_;
};

}  // namespace sframe
