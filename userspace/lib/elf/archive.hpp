// SPDX-License-Identifier: GPL-2.0-or-later
// Static archives.
#pragma once

#include "base/file.hpp"

namespace sframe {

struct ArchiveMember {
    std::string name;
    std::uint64_t offset;
    std::uint64_t size;
};

bool is_archive(const File& file);
// A thin archive holds only the names of its members.
bool is_thin_archive(const File& file);

// The members, without the symbol index. Throws FileError if the archive is damaged.
std::vector<ArchiveMember> archive_members(const File& archive);

}  // namespace sframe
