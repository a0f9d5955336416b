// SPDX-License-Identifier: GPL-2.0-or-later
#include "supply/patches.hpp"

#include <algorithm>

namespace sframe::supply {
namespace {

// Past this many, all that follows counts as one change.
constexpr std::size_t max_changes = 1 << 16;

void add_change(Patches& patches, Range change) {
    std::vector<Range>& changes = patches.changes;
    if (!changes.empty() && (change.start == changes.back().end || changes.size() == max_changes)) {
        changes.back().end = change.end;
    } else {
        changes.push_back(change);
    }
}

}  // namespace

void find_patches(const Arch& arch, Region memory, Bytes file, Patches& patches) {
    for (std::size_t at = 0;;) {
        at = std::ranges::mismatch(memory.bytes.subspan(at), file.subspan(at)).in2 - file.begin();
        if (at == file.size()) {
            return;
        }
        if (const std::optional<Probe> probe = arch.probe_at(memory.bytes, file, at)) {
            if (probe->moved_sp_at && patches.probe_calls.size() < max_changes) {
                patches.probe_calls.push_back(memory.address + *probe->moved_sp_at);
            }
            at = probe->end;
        } else {
            add_change(patches, {memory.address + at, memory.address + at + 1});
            at++;
        }
    }
}

Patches compare_with_file(ProcessMemory& memory, Range range, const Fd& file, std::uint64_t offset,
                          bool is_copy) {
    using Page = ProcessMemory::Page;
    Patches patches;
    std::vector<std::uint8_t> original;
    for (Range part{0, range.start}; part.end < range.end;) {
        part = {part.end, std::min(range.end, (part.end | (memory.page_size() - 1)) + 1)};
        const Page page = memory.page_at(part.start);
        if (page == Page::swapped || (page == Page::absent && is_copy)) {
            patches.is_complete = false;
        } else if (page == Page::own || is_copy) {
            const Bytes bytes = memory.read(part);
            original.resize(part.size());
            if (bytes.empty() ||
                !read_as_mapped(file, offset + (part.start - range.start), original)) {
                add_change(patches, {part.start, range.end});
                break;
            }
            if (!std::ranges::equal(bytes, original)) {
                find_patches(host_arch(), {bytes, part.start}, original, patches);
            }
        }
    }
    return patches;
}

Range functions_around(Range change, std::span<const std::uint64_t> bounds, Range segment) {
    const auto after_start = std::ranges::upper_bound(bounds, change.start);
    const auto from_end = std::ranges::lower_bound(bounds, change.end);
    const std::uint64_t start = after_start == bounds.begin() ? 0 : *std::prev(after_start);
    const std::uint64_t end = from_end == bounds.end() ? UINT64_MAX : *from_end;
    return {std::max(start, segment.start), std::min(end, segment.end)};
}

}  // namespace sframe::supply
