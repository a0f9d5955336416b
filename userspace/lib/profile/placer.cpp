// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/placer.hpp"

#include <algorithm>

namespace sframe::profile {
namespace {

const Site* site_at(std::uint64_t address, pid_t pid, Tracker& tracker, PlacedStacks& placed) {
    const Mapping* mapping = tracker.timeline().find(pid, address);
    if (!mapping) {
        return nullptr;
    }
    const MappedFile& file = *mapping->file;
    if (!file.contents() && !placed.jit_maps.contains(pid)) {
        placed.jit_maps[pid] = tracker.open_jit_map(pid);
    }
    return &*placed.sites
                 ->insert({mapping->start, mapping->end, mapping->offset, file.path(),
                           file.is_jit(), &file == tracker.timeline().program(pid),
                           file.contents()})
                 .first;
}

}  // namespace

PlacedStacks place_stacks(std::vector<Stack> stacks, Tracker& tracker) {
    PlacedStacks placed;
    std::ranges::sort(stacks, {}, &Stack::time);
    for (Stack& stack : stacks) {
        Timeline& timeline = tracker.timeline();
        timeline.advance_to(stack.time);
        // Within exec, the registers are still those of a program that has gone.
        if (stack.in_kernel && !stack.addresses.empty() &&
            !timeline.find(stack.pid, stack.addresses[0])) {
            stack.addresses.clear();
        }
        std::vector<Sites> sites;
        for (const std::uint64_t address : stack.addresses) {
            const Site* at = site_at(address, stack.pid, tracker, placed);
            const bool is_inside = at && address > at->start;
            sites.push_back(
                {at, is_inside ? at : site_at(address - 1, stack.pid, tracker, placed)});
        }
        const MappedFile* program = timeline.program(stack.pid);
        std::string cgroup = tracker.cgroup(stack.pid);
        placed.stacks.push_back({std::move(stack), program ? program->path() : "", std::move(sites),
                                 std::move(cgroup)});
    }
    return placed;
}

}  // namespace sframe::profile
