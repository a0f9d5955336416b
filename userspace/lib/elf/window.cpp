// SPDX-License-Identifier: GPL-2.0-or-later
#include "elf/window.hpp"

#include <algorithm>

namespace sframe {
namespace {

constexpr std::uint64_t buffer_size = 128 * 1024;  // stays in the processor's cache

}  // namespace

Window::Window(const ElfFile& elf, Range addresses)
    : file_(elf.file()), range_{addresses.start, addresses.start} {
    if (const Segment* segment = elf.load_segment_at(addresses.start)) {
        const std::uint64_t skip = addresses.start - segment->address;
        offset_ = segment->offset + skip;
        range_.end += std::min(addresses.size(), segment->file_size - skip);
    }
    buffer_.resize(std::min(range_.size(), buffer_size));
}

Region Window::keep(Range part) const {
    return {file_.read(offset_of(part), part.size()), part.start};
}

Region Window::move_to(Range part) {
    if (part.size() > buffer_.size()) {
        return keep(part);
    }
    const auto room = std::span(buffer_).first(std::min(buffer_.size(), range_.end - part.start));
    buffered_ = {};
    file_.copy(offset_of(part), room);
    buffered_ = {room, part.start};
    return buffered_.part(part);
}

}  // namespace sframe
