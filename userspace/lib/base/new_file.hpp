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

    int fd() const { return fd_.get(); }  // it can be read too
    // The file also takes the place of each of `other_paths`, as hard links.
    void commit(std::span<const std::string> other_paths = {});

private:
    // Where the file is to be, and a name beside that from which it can be renamed.
    struct Place {
        Place(std::string its_path, Link link);

        std::string path;
        std::filesystem::path target;
        std::filesystem::path temporary;
        bool exists = false;  // under the temporary name
    };

    std::vector<Place> places_;
    Fd fd_;
};

}  // namespace sframe
