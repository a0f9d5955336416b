// SPDX-License-Identifier: GPL-2.0-or-later
// Where glibc's loader would look for a library, worked out without running it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "elf/dynamic.hpp"

namespace sframe::supply {

using Paths = std::vector<std::string>;

// The directories that one file adds to the search for its libraries.
struct SearchPath {
    Paths rpath;    // its libraries inherit this
    Paths runpath;  // if there is one, rpath is not used

    // `origin` is the file's directory; `parent` is the search path of the file that needs it.
    static SearchPath of(const DynamicInfo& info, const std::string& origin,
                         const SearchPath& parent);
};

class LibrarySearch {
public:
    // `cache` is the content of ld.so.cache, or empty.
    LibrarySearch(std::string_view ld_library_path, Bytes cache);
    static LibrarySearch from_environment();

    // The places to try, in order. Each lists the builds for different CPU levels that it may
    // hold, since which one the loader picks depends on the process.
    std::vector<Paths> candidates(const std::string& name, const SearchPath& path) const;

private:
    Paths environment_;
    std::map<std::string, Paths> cache_;
};

}  // namespace sframe::supply
