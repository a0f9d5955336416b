// SPDX-License-Identifier: GPL-2.0-or-later
// The memory of another process, read so that the process does not notice.
#pragma once

#include <sys/types.h>

#include <vector>

#include "base/bytes.hpp"
#include "base/fd.hpp"

namespace sframe::supply {

class ProcessMemory {
public:
    // To read a page that is not present would cost the process memory, or wake its userfaultfd.
    enum class Page { absent, swapped, of_file, own };

    explicit ProcessMemory(pid_t pid);

    std::uint64_t page_size() const { return page_size_; }
    // It is quickest when asked in order of address.
    Page page_at(std::uint64_t address);
    // Within one page. Empty if that fails, or once much has been read. Valid until the next call.
    Bytes read(Range range);

private:
    const std::uint64_t page_size_;
    const Fd bytes_;
    const Fd pages_;
    std::uint64_t bytes_left_;
    std::uint64_t first_page_ = 0;
    std::vector<std::uint64_t> entries_;  // of pagemap, from that page on
    std::vector<std::uint8_t> buffer_;
};

// What a mapping of the file would show, which is zeros past its end. False if a read fails.
bool read_as_mapped(const Fd& file, std::uint64_t offset, std::span<std::uint8_t> to);

}  // namespace sframe::supply
