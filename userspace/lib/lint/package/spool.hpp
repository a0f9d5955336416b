// SPDX-License-Identifier: GPL-2.0-or-later
// Where members wait to be checked.
#pragma once

#include "base/file.hpp"

namespace sframe::lint {

// A member's bytes in a spool. Any thread can open them.
struct Spooled {
    std::shared_ptr<const Fd> fd;
    Range range;

    File open(std::string name) const { return File::from_part(fd, range, std::move(name)); }
};

// One temporary file with no name, to which one thread appends. So a member's own name never
// reaches the file system, and nothing is left behind however the run ends.
class Spool {
public:
    std::uint64_t size() const { return size_; }
    void append(Bytes bytes);  // throws FileError
    Spooled since(std::uint64_t start) const { return {fd_, {start, size_}}; }
    void discard_since(std::uint64_t start);

private:
    std::shared_ptr<const Fd> fd_;
    std::uint64_t size_ = 0;
};

}  // namespace sframe::lint
