// SPDX-License-Identifier: GPL-2.0-or-later
// Where a loader would look for a library, worked out without running it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "elf/dynamic.hpp"

namespace sframe::supply {

using Paths = std::vector<std::string>;

// The directories that one file adds to the search for its libraries.
struct SearchPath {
    Paths inherited;  // its libraries get these too
    Paths own;        // if there are any, `inherited` is only passed on
};

// One loader's rules, for one program.
class LibrarySearch {
public:
    virtual ~LibrarySearch() = default;

    // `origin` is the file's directory; `parent` is the search path of the file that needs it.
    virtual SearchPath path_of(const DynamicInfo& info, const std::string& origin,
                               const SearchPath& parent) const = 0;

    // The places to try, in order. Each lists the builds for different CPU levels that it may
    // hold, since which one the loader picks depends on the process.
    virtual std::vector<Paths> candidates(const std::string& name,
                                          const SearchPath& path) const = 0;

    // Whether the search goes on after a file that is there but cannot be loaded.
    virtual bool passes_over_bad_files() const = 0;
    // Whether a library that is loaded already also answers to its DT_SONAME.
    virtual bool knows_sonames() const = 0;
};

// `origin` is the program's directory, and `cache` the content of ld.so.cache, or empty.
std::unique_ptr<LibrarySearch> glibc_search(std::string_view ld_library_path,
                                            const std::string& origin, Bytes cache);

// An empty `interpreter` stands for the usual one. Throws FileError if its path file is too large.
std::unique_ptr<LibrarySearch> musl_search(std::string_view ld_library_path,
                                           const std::string& interpreter);

// A library names no interpreter, so the C library that it needs has to tell. For one that needs
// none, both are false.
bool is_for_glibc(const DynamicInfo& info);
bool is_for_musl(const DynamicInfo& info);

}  // namespace sframe::supply
