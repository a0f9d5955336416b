// SPDX-License-Identifier: GPL-2.0-or-later
// Puts a rewritten file in the place of the old one. All of these throw FileError.
#pragma once

#include <sys/stat.h>

#include "fix/rewrite.hpp"

namespace sframe::fix {

// A file, and how it stood when it was opened. Its name is its path.
class Original {
public:
    explicit Original(const std::string& path);

    const File& file() const { return file_; }

    // Whole or not at all, and with the same mode, owner and extended attributes. It refuses a file
    // that is signed, has other names, or has changed meanwhile.
    void replace(const Rewrite& rewrite) const;

private:
    void refuse_if_signed() const;
    void copy_attributes(int to) const;

    File file_;
    struct stat status_ {};
};

}  // namespace sframe::fix
