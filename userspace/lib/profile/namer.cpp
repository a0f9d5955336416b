// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/namer.hpp"

#include <algorithm>

namespace sframe::profile {
namespace {

using symbols::Frames;

struct Location {
    Frames frames;
    bool is_outermost = false;
    bool is_signal_trampoline = false;
};

Location locate(Tracker& tracker, pid_t pid, std::uint64_t address, bool is_return_address) {
    // The call is the instruction before, which can be on another line or in another function.
    const std::uint64_t instruction = is_return_address ? address - 1 : address;
    const Mapping* mapping = tracker.timeline().find(pid, instruction);
    if (!mapping) {
        return {{{"[unknown]"}}};
    }
    const std::uint64_t offset = instruction - mapping->start + mapping->offset;
    if (symbols::CodeFile* code = mapping->file->code()) {
        // No call precedes a signal trampoline.
        const std::uint64_t exact = offset + (address - instruction);
        const bool is_trampoline = code->is_signal_trampoline(offset);
        return {code->frames_at(is_trampoline ? exact : offset), code->is_outermost(offset),
                is_trampoline};
    }
    if (const std::string* name = tracker.jit_map(pid).find(instruction)) {
        return {{{*name}}};
    }
    return {{symbols::unnamed_frame(mapping->file->path(), offset)}};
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
    bool is_return_address = false;
    bool is_complete = false;
    for (const std::uint64_t address : stack.addresses) {
        const Location location = locate(tracker, stack.pid, address, is_return_address);
        frames.insert(frames.end(), location.frames.rbegin(), location.frames.rend());
        is_return_address = !location.is_signal_trampoline;
        is_complete = location.is_outermost;
    }
    if (!stack.addresses.empty()) {
        profile.user_samples += stack.samples;
        if (is_complete) {
            profile.complete_samples += stack.samples;
        } else {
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
