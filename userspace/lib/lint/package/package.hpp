// SPDX-License-Identifier: GPL-2.0-or-later
// Debian, RPM and conda packages, wheels, zip and tar files, and container images.
#pragma once

#include <optional>

#include "lint/package/spool.hpp"

namespace sframe::lint {

struct Member {
    std::string name;  // "usr/bin/app", or "app.deb(usr/bin/app)" in a package of packages
    std::string path;  // where it would be installed: "/usr/bin/app"
    // It has just one of these.
    std::optional<Spooled> code{};   // an ELF file or a static archive
    std::string_view passed_over{};  // why, as in "is a symbolic link"
    std::string failure{};           // of a nested package
};

// The members, in the order in which a search would meet them, or nothing if the file is no
// package. Throws FileError.
std::optional<std::vector<Member>> unpack(const File& file, Spool& spool, unsigned threads);

}  // namespace sframe::lint
