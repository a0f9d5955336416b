// SPDX-License-Identifier: GPL-2.0-or-later
// One pass over more of a file than is worth keeping, such as all the code of a large library.
#pragma once

#include "elf/elf_file.hpp"

namespace sframe {

class Window {
public:
    // Over the same addresses as elf.bytes_at(addresses.start, addresses.size()).
    Window(const ElfFile& elf, Range addresses);

    Range range() const { return range_; }
    // `part` must lie within range(). Its bytes are valid until the next call.
    Region view(Range part) {
        return buffered_.range().contains(part) ? buffered_.part(part) : move_to(part);
    }
    // Likewise, but they are valid while the file is.
    Region keep(Range part) const;

private:
    Region move_to(Range part);
    std::uint64_t offset_of(Range part) const { return offset_ + (part.start - range_.start); }

    const File& file_;
    Range range_;
    std::uint64_t offset_ = 0;
    std::vector<std::uint8_t> buffer_;
    Region buffered_;
};

}  // namespace sframe
