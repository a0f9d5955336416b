// SPDX-License-Identifier: GPL-2.0-or-later
// From paths to ELF files.
#pragma once

#include "lint/package/package.hpp"
#include "lint/run/policy.hpp"

namespace sframe::lint {

struct Input {
    std::string path;
    Origin origin;
    std::string failure{};  // of a directory that cannot be listed, or a package
    // A package is one input, and each member that holds code is another, with the same path.
    enum class Package { no, with_code, without_code } package = Package::no;
    std::optional<Member> member{};
};

// In the order of the paths, and by name within a directory. Adds to the report's `passed_over`.
std::vector<Input> list_inputs(const std::vector<std::string>& paths, const Policy& policy,
                               Report& report);

// What a file is that holds no ELF.
struct NotElf {
    std::string what;
    bool stands_for_library = false;  // so `lib/*` names it, and it hides no code
};

// Calls `visit` for an ELF file, or for each ELF member of an archive, with the member's name.
// Returns nothing if it did. Throws FileError if the file cannot be read.
std::optional<NotElf> for_each_elf(
    const File& file, const std::function<void(const File&, const std::string&)>& visit);

}  // namespace sframe::lint
