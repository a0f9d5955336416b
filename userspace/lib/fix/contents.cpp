// SPDX-License-Identifier: GPL-2.0-or-later
#include "fix/contents.hpp"

#include <elf.h>
#include <endian.h>

#include <algorithm>
#include <cstring>

#include <fmt/core.h>

#include "base/human.hpp"

namespace sframe::fix {
namespace {

constexpr std::uint64_t chunk_bytes = 1 << 16;

bool is_zero(const File& file, Range range) {
    std::vector<std::uint8_t> chunk;
    for (; range.start < range.end; range.start += chunk.size()) {
        chunk.resize(std::min(chunk_bytes, range.size()));
        file.copy(range.start, chunk);
        if (as_text(chunk).find_first_not_of('\0') != std::string_view::npos) {
            return false;
        }
    }
    return true;
}

// Some tools remove section headers by clearing the ELF header's pointer to them. The table is
// then still last in the file, and its first entry is all zero.
bool ends_with_section_headers(const File& file, std::uint64_t floor) {
    constexpr std::uint64_t entry = sizeof(Elf64_Shdr);
    bool has_names = false;
    for (std::uint64_t end = file.size(); end >= floor + entry; end -= entry) {
        if (is_zero(file, {end - entry, end})) {
            return has_names;
        }
        Elf64_Shdr section;
        std::memcpy(&section, file.read(end - entry, entry).data(), entry);
        const bool is_empty = le32toh(section.sh_type) == SHT_NOBITS;
        if (!file.contains(le64toh(section.sh_offset), is_empty ? 0 : le64toh(section.sh_size))) {
            break;
        }
        has_names |= le32toh(section.sh_type) == SHT_STRTAB;
    }
    return false;
}

}  // namespace

bool is_blank(const File& file, Range range, std::vector<Range> exceptions) {
    std::ranges::sort(exceptions, {}, &Range::start);
    for (const Range& exception : exceptions) {
        if (!is_zero(file, {range.start, std::min(range.end, exception.start)})) {
            return false;
        }
        range.start = std::max(range.start, std::min(range.end, exception.end));
    }
    return is_zero(file, range);
}

std::uint64_t bytes_to_keep(const File& file, std::uint64_t end, const std::vector<Range>& replaced,
                            bool has_sections) {
    std::uint64_t described = end;
    for (const Range& range : replaced) {
        described = range.size() == 0 ? described : std::max(described, range.end);
    }
    if (!is_zero(file, {described, file.size()}) &&
        (has_sections || !ends_with_section_headers(file, described))) {
        throw FileError(file.name(),
                        fmt::format("has {} of appended data, such as a signature or an archive, "
                                    "which a change would break; fix it before that is added",
                                    counted(file.size() - described, "byte")));
    }
    if (is_blank(file, {end, file.size()}, replaced)) {
        return end;
    }
    // Other bytes lie among them, so only the parts at the very end can go.
    std::uint64_t kept = file.size();
    for (const Range& range : replaced) {
        kept = range.end == file.size() ? std::min(kept, std::max(range.start, end)) : kept;
    }
    return kept;
}

}  // namespace sframe::fix
