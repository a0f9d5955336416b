// SPDX-License-Identifier: GPL-2.0-or-later
#include "supply/look.hpp"

#include <algorithm>
#include <utility>

#include "supply/child.hpp"
#include "supply/digest.hpp"
#include "supply/moved_text.hpp"
#include "supply/patches.hpp"

namespace sframe::supply {
namespace {

// Each range that differs costs the module memory. Past this many in a process, a whole region
// does.
constexpr std::size_t max_differing = 4096;
constexpr std::size_t max_files_with_bounds = 16;

sframe_region part_of(sframe_region region, Range range, std::uint32_t flags) {
    region.offset += range.start - region.start;
    region.start = range.start;
    region.end = range.end;
    region.flags = flags;
    return region;
}

std::optional<StandIn> open_region(const Device& device, const sframe_region& region) {
    std::optional<StandIn> file = device.open_at(region.pid, region.start);
    return file && file->file.id == region.file_id ? std::move(file) : std::nullopt;
}

class Look {
public:
    Look(const Device& device, pid_t pid, LookedFiles& files)
        : device_(device), pid_(pid), files_(files) {}

    // True if it has given some code its rules.
    bool run(bool seeks_copies) {
        std::vector<sframe_region> copies;
        for (auto region = device_.next_doubt(pid_, 0); region;
             region = device_.next_doubt(pid_, region->end)) {
            if ((region->flags & SFRAME_REGION_COPY) != 0) {
                copies.push_back(*region);
            } else {
                look_at_mapping(*region);
            }
        }
        const bool has_new_copy = (seeks_copies || !copies.empty()) && look_at_moved_text(copies);
        return tell() || has_new_copy;
    }

private:
    ProcessMemory& memory() { return memory_ ? *memory_ : memory_.emplace(pid_); }

    void look_at_mapping(const sframe_region& region) {
        if ((region.flags & SFRAME_REGION_TIMELESS) != 0 && region.digest != 0) {
            files_.timeless.emplace(region.file_id, region);
        }
        if ((region.flags & SFRAME_REGION_PRIVATE) != 0) {
            if (const std::optional<StandIn> file = open_region(device_, region)) {
                compare(region, *file);
            }
        }
    }

    // `listed` are the copies that the module has. True if it has been told of another.
    bool look_at_moved_text(std::vector<sframe_region> listed) {
        const std::vector<Vma> vmas = vmas_of(pid_);
        bool has_news = false;
        for (const Suspect& suspect : find_suspects(vmas)) {
            const std::optional<StandIn> file = device_.open_at(pid_, suspect.neighbour->start);
            for (const Copy& copy :
                 file ? possible_copies(suspect, file->code) : std::vector<Copy>()) {
                const sframe_region region{pid_,          SFRAME_REGION_COPY, copy.start, copy.end,
                                           file->file.id, copy.offset,        0};
                const auto is_it = [&](const sframe_region& other) {
                    return other.start == region.start && other.file_id == region.file_id &&
                           other.offset == region.offset;
                };
                if (std::erase_if(listed, is_it) != 0) {
                    compare(region, *file);
                } else if (!device_.open_at(pid_, copy.start) && is_exact_copy(region, *file)) {
                    device_.set_region(region);
                    has_news = true;
                }
            }
        }
        // Anonymous memory has grown over a library that is gone, or a copy has lost its file.
        for (sframe_region& region : listed) {
            region.file_id = 0;
            device_.set_region(region);
        }
        return has_news;
    }

    // A JIT's code can lie beside a file too, and is found out at its first page.
    bool is_exact_copy(const sframe_region& region, const StandIn& file) {
        const auto equals = [&](std::uint64_t end) {
            const Patches patches =
                compare_with_file(memory(), {region.start, end}, file.fd, region.offset, true);
            return patches.is_complete && patches.changes.empty();
        };
        return equals(std::min<std::uint64_t>(region.end, region.start + memory().page_size())) &&
               equals(region.end);
    }

    void compare(const sframe_region& region, const StandIn& file) {
        const Range range{region.start, region.end};
        const Patches patches = compare_with_file(memory(), range, file.fd, region.offset,
                                                  (region.flags & SFRAME_REGION_COPY) != 0);
        const std::size_t before = differing_.size();
        const std::uint64_t bias = region.offset - region.start;
        for (const Range& change : patches.changes) {
            if (differing_.size() > before && differing_.back().end >= change.end) {
                continue;
            }
            for (const Extent& segment : file.code) {
                const Range functions =
                    functions_around({change.start + bias, change.end + bias}, bounds_of(file),
                                     {segment.offset, segment.offset + segment.size});
                if (functions.start < functions.end) {
                    add_differing(region, {functions.start - bias, functions.end - bias});
                }
            }
        }
        if (differing_.size() > max_differing) {
            differing_.resize(before);
            add_differing(region, range);
        }
        for (const std::uint64_t call : patches.probe_calls) {
            if (differing_.size() < max_differing) {
                add_differing(region, {call, call + 1});
            }
        }
        if (patches.is_complete) {
            compared_.push_back(region);
        }
    }

    void add_differing(const sframe_region& region, Range range) {
        differing_.push_back(part_of(region, range, SFRAME_REGION_DIFFERS));
    }

    // With none, the whole segment counts as one function.
    std::span<const std::uint64_t> bounds_of(const StandIn& file) {
        if (!files_.bounds.contains(file.file.id)) {
            if (files_.bounds.size() == max_files_with_bounds) {
                files_.bounds.erase(files_.bounds.begin());
            }
            try {
                files_.bounds[file.file.id] = find_bounds_in_child(file.fd.get());
            } catch (const ChildError&) {
                files_.bounds[file.file.id] = {};
            }
        }
        return files_.bounds[file.file.id];
    }

    // A function that differs can reach into the next region, so all are known before any is equal.
    bool tell() {
        std::ranges::stable_sort(differing_, {}, &sframe_region::start);
        for (const sframe_region& region : differing_) {
            device_.set_region(region);
        }
        bool has_news = false;
        for (const sframe_region& region : compared_) {
            std::uint64_t reached = region.start;
            const auto tell_equal_until = [&](std::uint64_t end) {
                has_news |= reached < end && device_.set_region(part_of(region, {reached, end}, 0));
            };
            for (const sframe_region& differing : differing_) {
                tell_equal_until(std::min(differing.start, region.end));
                reached = std::max<std::uint64_t>(reached, differing.end);
            }
            tell_equal_until(region.end);
        }
        return has_news;
    }

    const Device& device_;
    const pid_t pid_;
    LookedFiles& files_;
    std::optional<ProcessMemory> memory_;
    std::vector<sframe_region> compared_;
    std::vector<sframe_region> differing_;
};

}  // namespace

Pace::Clock::duration Pace::cpu_time() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

void Pace::forget_those_that_are_due() {
    std::erase_if(not_before_,
                  [now = Clock::now()](const auto& entry) { return entry.second <= now; });
}

void Looks::look_at(pid_t pid, bool was_inexact) {
    processes_.run(pid, [&] {
        // The module sees each mprotect from when it is told. The second look is for one that came
        // between the comparison and that.
        if (Look(device_, pid, files_).run(was_inexact)) {
            Look(device_, pid, files_).run(false);
        }
    });
}

void Looks::check_digest(const sframe_region& region) {
    const std::optional<StandIn> file = open_region(device_, region);
    const std::uint64_t digest = file ? code_digest(file->fd.get(), file->code) : 0;
    if (digest != 0 && digest != region.digest) {
        files_.bounds.erase(region.file_id);
        device_.open_at(region.pid, region.start, region.file_id);
    }
}

void Looks::end_round() {
    for (const auto& entry : std::exchange(files_.timeless, {})) {
        digests_.run(entry.first, [&] { check_digest(entry.second); });
    }
    processes_.forget_those_that_are_due();
    digests_.forget_those_that_are_due();
}

}  // namespace sframe::supply
