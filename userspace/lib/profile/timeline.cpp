// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/timeline.hpp"

namespace sframe::profile {
namespace {

// Makes `address` a border between mappings, if it lies within one.
void split_at(std::map<std::uint64_t, Mapping>& space, std::uint64_t address) {
    const auto after = space.lower_bound(address);
    if (after == space.begin()) {
        return;
    }
    Mapping& lower = std::prev(after)->second;
    if (address < lower.end) {
        space[address] = {address, lower.end, lower.offset + (address - lower.start), lower.file};
        lower.end = address;
    }
}

}  // namespace

void Timeline::add(std::uint64_t time, pid_t pid, Change change) {
    future_.emplace(time, std::pair(pid, std::move(change)));
}

void Timeline::map_over(Space& space, const Mapping& mapping) {
    auto& mappings = space.mappings;
    split_at(mappings, mapping.start);
    split_at(mappings, mapping.end);
    mappings.erase(mappings.lower_bound(mapping.start), mappings.lower_bound(mapping.end));
    mappings[mapping.start] = mapping;
    // An exec maps the program first, and /proc lists it below the libraries.
    if (!space.program && !mapping.file->is_jit()) {
        space.program = mapping.file;
    }
}

void Timeline::advance_to(std::uint64_t time) {
    for (; !future_.empty() && future_.begin()->first <= time; future_.erase(future_.begin())) {
        const auto& [pid, change] = future_.begin()->second;
        Space& space = spaces_[pid];
        if (const auto* mapping = std::get_if<Mapping>(&change)) {
            map_over(space, *mapping);
        } else if (const auto* fork = std::get_if<Fork>(&change)) {
            space = spaces_[fork->parent];
        } else {
            spaces_.erase(pid);
        }
    }
}

const Mapping* Timeline::find(pid_t pid, std::uint64_t address) const {
    const auto space = spaces_.find(pid);
    if (space == spaces_.end()) {
        return nullptr;
    }
    const auto& mappings = space->second.mappings;
    const auto after = mappings.upper_bound(address);
    if (after == mappings.begin() || address >= std::prev(after)->second.end) {
        return nullptr;
    }
    return &std::prev(after)->second;
}

const MappedFile* Timeline::program(pid_t pid) const {
    const auto space = spaces_.find(pid);
    return space == spaces_.end() ? nullptr : space->second.program.get();
}

std::set<pid_t> Timeline::processes() const {
    std::set<pid_t> pids;
    for (const auto& [pid, space] : spaces_) {
        pids.insert(pid);
    }
    for (const auto& [time, change] : future_) {
        pids.insert(change.first);
    }
    return pids;
}

}  // namespace sframe::profile
