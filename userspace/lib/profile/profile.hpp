// SPDX-License-Identifier: GPL-2.0-or-later
// Stacks with their names, from which each report is made.
#pragma once

#include <sys/types.h>

#include <optional>

#include "core/stack_counts.hpp"
#include "profile/call_tree.hpp"

namespace sframe::profile {

struct Image {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::uint64_t offset = 0;
    std::string path;
    std::string build_id;
    bool is_program = false;
};

// An instruction, or a mark such as [guessed].
struct Location {
    symbols::Frames frames;
    std::uint64_t address = 0;
    std::optional<std::size_t> image{};
};

struct Sample {
    pid_t pid = 0;
    std::string process;
    std::string thread;
    std::string_view verdict;            // empty unless the module has walked the stack
    std::vector<std::size_t> locations;  // innermost first
    std::uint64_t count = 0;
    std::uint64_t blocked_nanoseconds = 0;
    std::string cgroup{};
};

// As the module has blamed a stack.
struct Culprit {
    std::uint32_t blame = 0;  // an sframe_blame
    std::uint32_t file = 0;

    auto operator<=>(const Culprit&) const = default;
};

struct Profile {
    std::vector<Image> images;
    std::vector<Location> locations;
    std::vector<Sample> samples;
    // These go by Stack::weight().
    CallTree tree;
    StackCounts stacks;            // that the module has walked
    std::uint64_t not_walked = 0;  // user stacks that it has left to the kernel's walker
    std::uint64_t already_blocked = 0;
    std::map<Culprit, StackCounts> blame;
    std::uint64_t user_frames = 0;
    std::map<std::string, std::uint64_t> unnamed_frames;  // of those, by the path of their file
    // Why names are missing. The texts are untrusted.
    std::vector<std::string> troubles;
};

}  // namespace sframe::profile
