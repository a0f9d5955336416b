// SPDX-License-Identifier: GPL-2.0-or-later
#include "supply/moved_text.hpp"

#include <fcntl.h>

#include <algorithm>

#include <fmt/core.h>

namespace sframe::supply {
namespace {

// A JIT can have thousands of mappings, and a hostile process can copy one file many times.
constexpr std::size_t max_suspects = 64;
constexpr std::uint64_t max_compared_bytes = 1 << 30;
// Segments that are aligned for huge pages have gaps of up to that size between them.
constexpr std::uint64_t max_gap = 2 << 20;

bool is_anonymous(const Vma& vma) {
    return vma.path.empty() || vma.path.starts_with("[anon:") ||
           vma.path.starts_with("/anon_hugepage");
}

bool is_file(const Vma& vma) {
    return vma.inode != 0 && !is_anonymous(vma);
}

// A process's memory, which is compared with files.
class Memory {
public:
    explicit Memory(pid_t pid) : bytes_(open_part(pid, "mem")), pages_(open_part(pid, "pagemap")) {}

    bool equals(const Copy& copy, const StandIn& file) {
        for (std::uint64_t at = copy.start, size = 0; at < copy.end; at += size) {
            size = std::min(copy.end - at, page_size_ - at % page_size_);
            if (size > bytes_left_) {
                return false;
            }
            bytes_left_ -= size;
            if (!is_present(at) || !read(bytes_, at, size, in_memory_) ||
                !read(file.fd, copy.offset + (at - copy.start), size, in_file_) ||
                in_memory_ != in_file_) {
                return false;
            }
        }
        return true;
    }

private:
    static Fd open_part(pid_t pid, std::string_view name) {
        return Fd(open(fmt::format("/proc/{}/{}", pid, name).c_str(), O_RDONLY | O_CLOEXEC));
    }

    static bool read(const Fd& fd, std::uint64_t offset, std::size_t size, std::string& to) {
        to.resize(size);
        return pread(fd.get(), to.data(), size, offset) == std::ssize(to);
    }

    // To read an absent page would cost the process memory, or wake its userfaultfd.
    bool is_present(std::uint64_t address) const {
        constexpr std::uint64_t present = 1ULL << 63;
        std::uint64_t entry = 0;
        return pread(pages_.get(), &entry, sizeof(entry), address / page_size_ * sizeof(entry)) >
                   0 &&
               (entry & present) != 0;
    }

    const std::uint64_t page_size_ = getpagesize();
    const Fd bytes_;
    const Fd pages_;
    std::uint64_t bytes_left_ = max_compared_bytes;
    std::string in_memory_;
    std::string in_file_;
};

void restore(const Device& device, pid_t pid, const Suspect& suspect, Memory& memory) {
    const std::optional<StandIn> file = device.open_at(pid, suspect.neighbour->start);
    if (!file) {
        return;
    }
    for (const Copy& copy : possible_copies(suspect, file->code)) {
        const bool is_listed = device.open_at(pid, copy.start).has_value();
        sframe_copy told{static_cast<std::uint64_t>(pid), copy.start, copy.end, file->file.id,
                         copy.offset};
        // The module sees each change from when it is told. The second comparison is for one
        // that came between the first and that.
        if (!is_listed && memory.equals(copy, *file) && device.set_copy(told) &&
            !memory.equals(copy, *file)) {
            told.file_id = 0;
            device.set_copy(told);
        }
    }
}

}  // namespace

std::vector<Suspect> find_suspects(std::span<const Vma> vmas) {
    std::vector<Suspect> suspects;
    for (std::size_t i = 0; i < vmas.size() && suspects.size() < max_suspects; i++) {
        const Vma& code = vmas[i];
        if (code.permissions != "r-xp" || !is_anonymous(code)) {
            continue;
        }
        if (i > 0 && is_file(vmas[i - 1]) && code.start - vmas[i - 1].end <= max_gap) {
            suspects.push_back({&code, &vmas[i - 1]});
        }
        if (i + 1 < vmas.size() && is_file(vmas[i + 1]) &&
            vmas[i + 1].start - code.end <= max_gap) {
            suspects.push_back({&code, &vmas[i + 1]});
        }
    }
    return suspects;
}

std::vector<Copy> possible_copies(const Suspect& suspect, std::span<const Extent> segments) {
    const Vma& code = *suspect.code;
    const std::uint64_t page_size = getpagesize();
    std::vector<Copy> copies;
    for (const Extent& segment : segments) {
        // The copy carries on from its neighbour, or else it begins where the segment does.
        for (const std::uint64_t offset :
             {suspect.neighbour->offset + (code.start - suspect.neighbour->start),
              segment.offset / page_size * page_size}) {
            const std::uint64_t first = std::max(offset, segment.offset);
            const std::uint64_t last =
                std::min(offset + (code.end - code.start), segment.offset + segment.size);
            const Copy copy{code.start + (first - offset), code.start + (last - offset), first};
            if (first < last && std::ranges::count(copies, copy) == 0) {
                copies.push_back(copy);
            }
        }
    }
    return copies;
}

void restore_moved_text(const Device& device, pid_t pid) {
    const std::vector<Vma> vmas = vmas_of(pid);
    const std::vector<Suspect> suspects = find_suspects(vmas);
    if (suspects.empty()) {
        return;
    }
    Memory memory(pid);
    for (const Suspect& suspect : suspects) {
        restore(device, pid, suspect, memory);
    }
}

}  // namespace sframe::supply
