// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the mapping of each address. The result shares nothing that the tracker goes on to
// change, so another thread can name it while sampling continues.
#pragma once

#include <set>

#include "profile/stack.hpp"
#include "profile/tracker.hpp"

namespace sframe::profile {

// A mapping, as it was when a stack had an address in it.
struct Site {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::uint64_t offset = 0;
    std::string path;
    bool is_jit = false;
    bool is_program = false;
    std::shared_ptr<const OpenFile> file;  // null if it was out of reach

    bool operator<(const Site& other) const {
        return std::tie(start, end, offset, file, path) <
               std::tie(other.start, other.end, other.offset, other.file, other.path);
    }
};

// Which of the two a frame means is known only once the frame before it has been read.
struct Sites {
    const Site* at = nullptr;
    const Site* before = nullptr;  // of the byte before, where a call would end
};

struct PlacedStack {
    Stack stack;
    std::string program;       // empty if it is not known
    std::vector<Sites> sites;  // for each address
    std::string cgroup;
};

struct PlacedStacks {
    std::unique_ptr<std::set<Site>> sites = std::make_unique<std::set<Site>>();
    std::vector<PlacedStack> stacks;
    std::map<pid_t, std::optional<File>> jit_maps;
};

// It advances the timeline to the last of the stacks.
PlacedStacks place_stacks(std::vector<Stack> stacks, Tracker& tracker);

}  // namespace sframe::profile
