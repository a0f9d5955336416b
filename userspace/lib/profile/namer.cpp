// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/namer.hpp"

#include <algorithm>

#include "symbols/code_file.hpp"
#include "symbols/kernel_names.hpp"

namespace sframe::profile {
namespace {

using symbols::Frames;

// One address of a stack.
struct Step {
    std::size_t location = 0;
    const Site* site = nullptr;
    const symbols::Place* place = nullptr;
};

// The module tells of the first gap and the last. Between them, the files do.
bool is_gap(const Stack& stack, std::span<const Step> steps, std::size_t index) {
    const std::size_t number = index + 1;
    const bool has_rule = steps[index].place && steps[index].place->has_rule;
    return number == stack.first_gap || number == stack.last_gap ||
           (number > stack.first_gap && number < stack.last_gap && !has_rule);
}

// Returns the verdict.
std::string_view count(const Stack& stack, Profile& profile) {
    const std::uint64_t weight = stack.weight();
    if (stack.end >= SFRAME_NR_ENDS) {
        (stack.end == STACKS_ALREADY_BLOCKED ? profile.already_blocked : profile.not_walked) +=
            stack.addresses.empty() ? 0 : weight;
        return {};
    }
    const bool has_root = stack.end == SFRAME_END_OUTERMOST;
    if (has_root && stack.first_gap == 0) {
        profile.stacks.exact += weight;
        return "exact";
    }
    const auto verdict = has_root ? &StackCounts::guessed : &StackCounts::cut;
    profile.stacks.*verdict += weight;
    profile.blame[{stack.blame, stack.blamed_file}].*verdict += weight;
    return has_root ? "guessed" : "cut";
}

// Every wait ends in these, so they say nothing of it.
bool is_scheduler(const std::string& function) {
    return function.starts_with("schedule") || function.starts_with("__schedule") ||
           function.starts_with("io_schedule");
}

class Namer {
public:
    Namer(const PlacedStacks& placed, const Search& search)
        : book_(placed, search, profile_.troubles) {}

    void add(const PlacedStack& placed) {
        const Stack& stack = placed.stack;
        const std::string thread = stack.thread_name.empty() ? "[unnamed]" : stack.thread_name;
        const std::string program = placed.program.substr(placed.program.rfind('/') + 1);
        Sample sample{
            stack.pid,     program.empty() ? thread : program, thread,       {}, kernel_part(stack),
            stack.samples, stack.blocked_nanoseconds,          placed.cgroup};
        const std::vector<Step> steps = user_steps(placed);
        for (std::size_t index = 0; index < steps.size(); index++) {
            sample.locations.push_back(steps[index].location);
            profile_.user_frames += stack.weight();
            if (profile_.locations[steps[index].location].frames.front().is_unnamed &&
                steps[index].site->file) {
                profile_.unnamed_frames[steps[index].site->path] += stack.weight();
            }
            // One mark for a run of guesses, at its outer end, so that the same callers stay
            // together.
            if (index + 1 < steps.size() && is_gap(stack, steps, index) &&
                (index + 2 == steps.size() || !is_gap(stack, steps, index + 1))) {
                sample.locations.push_back(by_name("[guessed]"));
            }
        }
        sample.verdict = count(stack, profile_);
        if (stack.end == STACKS_ALREADY_BLOCKED) {
            sample.locations.push_back(by_name("[blocked before the start]"));
        } else if (!steps.empty() && stack.end != SFRAME_END_OUTERMOST) {
            sample.locations.push_back(by_name("[incomplete]"));
        }

        Frames frames = {{thread}};
        std::for_each(sample.locations.rbegin(), sample.locations.rend(), [&](std::size_t index) {
            const Frames& here = profile_.locations[index].frames;
            frames.insert(frames.end(), here.begin(), here.end());
        });
        profile_.tree.add(frames, stack.weight());
        profile_.samples.push_back(std::move(sample));
    }

    Profile finish() { return std::move(profile_); }

private:
    std::size_t by_name(const std::string& name) {
        const auto [entry, is_new] = by_name_.try_emplace(name, profile_.locations.size());
        if (is_new) {
            profile_.locations.push_back({{{name}}});
        }
        return entry->second;
    }

    std::size_t image_of(const Site& site) {
        const auto [entry, is_new] = images_.try_emplace(&site, profile_.images.size());
        if (is_new) {
            profile_.images.push_back({site.start, site.end, site.offset, site.path,
                                       book_.build_id(site), site.is_program});
        }
        return entry->second;
    }

    // With no address, so that a profile does not tell its readers where the kernel lies.
    std::vector<std::size_t> kernel_part(const Stack& stack) {
        if (!stack.kernel_addresses.empty() && !kernel_) {
            if (kernel_.emplace().empty()) {
                profile_.troubles.emplace_back("kernel.kptr_restrict hides the kernel's names");
            }
        }
        std::vector<std::size_t> locations;
        for (const std::uint64_t address : stack.kernel_addresses) {
            const std::string* name = kernel_->find(locations.empty() ? address : address - 1);
            // What the scheduler calls there is our own program.
            if (name && stack.blocked_nanoseconds != 0 && is_scheduler(*name)) {
                locations.clear();
            } else if (name) {
                locations.push_back(by_name(*name));
            }
        }
        if (stack.in_kernel) {
            locations.push_back(by_name("[kernel]"));
        }
        return locations;
    }

    Frames frames_without_file(const Site& site, pid_t pid, std::uint64_t address) const {
        if (const Frames* frames = site.file ? nullptr : book_.in_jit_map(pid, address)) {
            return *frames;
        }
        // Addresses in generated code mean nothing later, and would each be a function.
        return {symbols::unnamed_frame(site.path,
                                       site.offset + (site.is_jit ? 0 : address - site.start))};
    }

    Step step_at(const Sites& sites, pid_t pid, std::uint64_t address, bool is_return_address) {
        // The call is the instruction before, which can be on another line or in another function.
        const Site* site = is_return_address ? sites.before : sites.at;
        std::uint64_t instruction = is_return_address ? address - 1 : address;
        if (!site) {
            return {by_name("[unknown]")};
        }
        const symbols::Place* place = book_.in_file(*site, instruction);
        if (is_return_address && place && place->precedes_planted_return && sites.at == site) {
            instruction = address;
        }
        const auto [entry, is_new] = by_address_.try_emplace(
            std::tuple(site, site->file ? 0 : pid, instruction), profile_.locations.size());
        if (is_new) {
            const symbols::Place* named = book_.in_file(*site, instruction);
            profile_.locations.push_back(
                {named ? named->frames : frames_without_file(*site, pid, instruction), instruction,
                 image_of(*site)});
        }
        return {entry->second, site, place};
    }

    std::vector<Step> user_steps(const PlacedStack& placed) {
        std::vector<Step> steps;
        bool is_return_address = false;
        for (std::size_t index = 0; index < placed.sites.size(); index++) {
            const Step& step =
                steps.emplace_back(step_at(placed.sites[index], placed.stack.pid,
                                           placed.stack.addresses[index], is_return_address));
            is_return_address = !step.place || !step.place->is_signal_trampoline;
        }
        return steps;
    }

    Profile profile_;
    NameBook book_;
    std::optional<symbols::KernelNames> kernel_;
    std::map<std::string, std::size_t> by_name_;
    std::map<std::tuple<const Site*, pid_t, std::uint64_t>, std::size_t> by_address_;
    std::map<const Site*, std::size_t> images_;
};

}  // namespace

Profile name_stacks(const PlacedStacks& placed, const Search& search) {
    Namer namer(placed, search);
    for (const PlacedStack& stack : placed.stacks) {
        namer.add(stack);
    }
    return namer.finish();
}

}  // namespace sframe::profile
