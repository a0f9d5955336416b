// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/namer.hpp"

#include <algorithm>

namespace sframe::profile {
namespace {

using symbols::Frames;

struct Location {
    Frames frames;
    const MappedFile* file = nullptr;
    bool is_jit = false;
    bool has_rule = false;
    bool is_signal_trampoline = false;
};

Location locate_frame(Tracker& tracker, pid_t pid, std::uint64_t address, bool is_return_address) {
    // The call is the instruction before, which can be on another line or in another function.
    const std::uint64_t instruction = is_return_address ? address - 1 : address;
    const Mapping* mapping = tracker.timeline().find(pid, instruction);
    if (!mapping) {
        return {{{"[unknown]"}}};
    }
    const std::uint64_t offset = instruction - mapping->start + mapping->offset;
    MappedFile& file = *mapping->file;
    if (symbols::CodeFile* code = file.code()) {
        const bool is_planted = is_return_address && code->precedes_planted_return(offset);
        return {code->frames_at(is_planted ? offset + 1 : offset), &file, false,
                code->has_rule(offset), code->is_signal_trampoline(offset)};
    }
    const std::string* name = tracker.jit_map(pid).find(instruction);
    return {{name ? symbols::Frame{*name} : symbols::unnamed_frame(file.path(), offset)},
            &file,
            file.is_jit()};
}

std::vector<Location> locate_all(const Stack& stack, Tracker& tracker) {
    std::vector<Location> locations;
    for (const std::uint64_t address : stack.addresses) {
        const bool is_return_address = !locations.empty() && !locations.back().is_signal_trampoline;
        locations.push_back(locate_frame(tracker, stack.pid, address, is_return_address));
    }
    return locations;
}

// The module tells of the first gap and the last. Between them, the files do.
bool is_gap(const Stack& stack, std::span<const Location> locations, std::size_t index) {
    const std::size_t number = index + 1;
    return number == stack.first_gap || number == stack.last_gap ||
           (number > stack.first_gap && number < stack.last_gap && !locations[index].has_rule);
}

void count(const Stack& stack, std::span<const Location> locations, const Timeline& timeline,
           Profile& profile) {
    auto verdict = &StackCounts::cut;
    if (stack.end == SFRAME_END_OUTERMOST) {
        verdict = stack.first_gap == 0 ? &StackCounts::exact : &StackCounts::guessed;
    }
    profile.stacks.*verdict += stack.samples;
    if (stack.end == SFRAME_END_DEPTH) {
        profile.at_depth_limit += stack.samples;
    } else if (verdict != &StackCounts::exact) {
        const bool has_gap = stack.first_gap != 0 && stack.first_gap <= locations.size();
        const Location& guilty = has_gap ? locations[stack.first_gap - 1] : locations.back();
        if (const MappedFile* file = guilty.is_jit ? timeline.program(stack.pid) : guilty.file) {
            profile.blame[{file->path(), guilty.is_jit}].*verdict += stack.samples;
        }
    }
}

void add_stack(Stack& stack, Tracker& tracker, Profile& profile) {
    Frames frames;  // innermost first, until the end
    if (stack.in_kernel) {
        frames.push_back({"[kernel]"});
        // Within exec, the registers are still those of a program that has gone.
        if (!stack.addresses.empty() && !tracker.timeline().find(stack.pid, stack.addresses[0])) {
            stack.addresses.clear();
        }
    }
    const std::vector<Location> locations = locate_all(stack, tracker);
    for (std::size_t index = 0; index < locations.size(); index++) {
        const Frames& here = locations[index].frames;
        frames.insert(frames.end(), here.rbegin(), here.rend());
        // One mark for a run of guesses, at its outer end, so that the same callers stay together.
        if (index + 1 < locations.size() && is_gap(stack, locations, index) &&
            (index + 2 == locations.size() || !is_gap(stack, locations, index + 1))) {
            frames.push_back({"[guessed]"});
        }
    }
    if (!locations.empty()) {
        count(stack, locations, tracker.timeline(), profile);
        if (stack.end != SFRAME_END_OUTERMOST) {
            frames.push_back({"[incomplete]"});
        }
    }
    frames.push_back({stack.thread_name.empty() ? "[unnamed]" : stack.thread_name});
    std::ranges::reverse(frames);
    profile.tree.add(frames, stack.samples);
}

}  // namespace

Profile name_stacks(std::vector<Stack> stacks, Tracker& tracker) {
    Profile profile;
    std::ranges::sort(stacks, {}, &Stack::time);
    for (Stack& stack : stacks) {
        tracker.timeline().advance_to(stack.time);
        add_stack(stack, tracker, profile);
    }
    return profile;
}

}  // namespace sframe::profile
