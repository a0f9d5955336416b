// SPDX-License-Identifier: GPL-2.0-or-later
// What each process had mapped at each moment, so that a stack is read against the mappings of
// its own time and not against whatever came to the same address later.
#pragma once

#include <map>
#include <set>
#include <variant>

#include "profile/mapped_file.hpp"

namespace sframe::profile {

struct Mapping {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::uint64_t offset = 0;
    std::shared_ptr<MappedFile> file;
};

struct Fork {
    pid_t parent;
};

struct Exec {};

struct Exit {};

class Timeline {
public:
    using Change = std::variant<Mapping, Fork, Exec, Exit>;

    // Changes can come in any order, as they do from several CPUs.
    void add(std::uint64_t time, pid_t pid, Change change);

    // Applies the changes up to and at `time`. There is no way back.
    void advance_to(std::uint64_t time);
    const Mapping* find(pid_t pid, std::uint64_t address) const;
    const MappedFile* program(pid_t pid) const;  // null if it is not known
    // All that it knows of, now or in the future.
    std::set<pid_t> processes() const;

private:
    struct Space {
        std::map<std::uint64_t, Mapping> mappings;  // by start
        std::shared_ptr<MappedFile> program;
    };

    static void map_over(Space& space, const Mapping& mapping);

    std::multimap<std::uint64_t, std::pair<pid_t, Change>> future_;
    std::map<pid_t, Space> spaces_;
};

}  // namespace sframe::profile
