// SPDX-License-Identifier: GPL-2.0-or-later
#include "supply/process_memory.hpp"

#include <fcntl.h>

#include <algorithm>

#include <fmt/core.h>

namespace sframe::supply {
namespace {

// A hostile process can copy one file many times.
constexpr std::uint64_t max_read_bytes = 1 << 30;
constexpr std::size_t entries_at_once = 512;

Fd open_part(pid_t pid, std::string_view name) {
    return Fd(open(fmt::format("/proc/{}/{}", pid, name).c_str(), O_RDONLY | O_CLOEXEC));
}

}  // namespace

ProcessMemory::ProcessMemory(pid_t pid)
    : page_size_(getpagesize()),
      bytes_(open_part(pid, "mem")),
      pages_(open_part(pid, "pagemap")),
      bytes_left_(max_read_bytes) {}

ProcessMemory::Page ProcessMemory::page_at(std::uint64_t address) {
    constexpr std::uint64_t present = 1ULL << 63, swapped = 1ULL << 62, of_file = 1ULL << 61;
    const std::uint64_t page = address / page_size_;
    if (page - first_page_ >= entries_.size()) {
        first_page_ = page;
        // What cannot be read is taken for swapped out, so that nothing is concluded from it.
        entries_.assign(entries_at_once, swapped);
        const auto room = std::span(entries_);
        if (pread(pages_.get(), room.data(), room.size_bytes(), page * sizeof(room[0])) < 0) {
            return Page::swapped;
        }
    }
    const std::uint64_t entry = entries_[page - first_page_];
    if ((entry & present) != 0) {
        return (entry & of_file) != 0 ? Page::of_file : Page::own;
    }
    return (entry & (swapped | of_file)) == swapped ? Page::swapped : Page::absent;
}

Bytes ProcessMemory::read(Range range) {
    if (range.size() > bytes_left_) {
        return {};
    }
    bytes_left_ -= range.size();
    buffer_.resize(range.size());
    const ssize_t count = pread(bytes_.get(), buffer_.data(), buffer_.size(), range.start);
    return count == std::ssize(buffer_) ? Bytes(buffer_) : Bytes();
}

bool read_as_mapped(const Fd& file, std::uint64_t offset, std::span<std::uint8_t> to) {
    std::ranges::fill(to, 0);
    return pread(file.get(), to.data(), to.size(), offset) >= 0;
}

}  // namespace sframe::supply
