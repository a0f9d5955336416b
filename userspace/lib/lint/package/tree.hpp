// SPDX-License-Identifier: GPL-2.0-or-later
// The files that would be there if a package were unpacked.
#pragma once

#include <map>
#include <optional>

#include "lint/package/reader.hpp"
#include "lint/package/spool.hpp"

namespace sframe::lint {

// Hard links share one.
struct Content {
    enum class Kind { code, package, other, symbolic_link, folder, special };

    Kind kind = Kind::other;
    std::optional<Spooled> bytes;  // of code, and of what may be a package or describe one
    std::string target;            // of a symbolic link
};

// As a search goes through a directory: what a folder holds comes right after it.
struct SearchOrder {
    bool operator()(const std::string& left, const std::string& right) const;
};

// By path, which is normal and has no "/" at either end.
using Tree = std::map<std::string, std::shared_ptr<Content>, SearchOrder>;

std::string path_in_tree(std::string_view name);

struct Unpacker {
    Spool& spool;
    PackageLimits limits;
    unsigned threads;

    // Keeps the bytes of ELF files and static archives, and with `keeps_parts` also those of the
    // members in which a package or an image may have its files. Throws FileError.
    Tree read_tree(PackageReader& reader, bool keeps_parts);
    // Such a member, which is called `name`.
    Tree read_part(const Tree& package, const std::string& name);
};

}  // namespace sframe::lint
