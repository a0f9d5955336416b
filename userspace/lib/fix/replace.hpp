// SPDX-License-Identifier: GPL-2.0-or-later
// Puts a rewritten file in the place of the old one. All of these throw FileError.
#pragma once

#include <sys/stat.h>

#include <optional>

#include "base/new_file.hpp"
#include "fix/rewrite.hpp"

namespace sframe::fix {

// A file, and how it stood when it was opened.
class Original {
public:
    // `paths` are its hard links, as far as they were named. The first is the file's name.
    explicit Original(std::vector<std::string> paths);

    const File& file() const { return file_; }

    // Writes the new file, with the same mode, owner and extended attributes, where nobody sees it
    // yet. It refuses a file that is signed, or that has a hard link which was not named.
    File prepare(const Rewrite& rewrite);
    // Puts that under each name, whole or not at all. It refuses a file that has changed meanwhile.
    void replace();

private:
    void refuse_if_signed() const;
    void copy_attributes(int to) const;

    std::vector<std::string> paths_;
    File file_;
    struct stat status_ {};
    std::optional<NewFile> new_file_;
};

}  // namespace sframe::fix
