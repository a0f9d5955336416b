// SPDX-License-Identifier: GPL-2.0-or-later
#include "ctl/blame.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/escape.hpp"

namespace sframe::ctl {
namespace {

struct Runtime {
    std::string_view name;
    std::string_view cure;
};

constexpr std::string_view has_stepper =
    "a few are usual; for more, see that 'sframectl serve' has a stepper for it";

// This only chooses the advice. No walk depends on a program's name.
constexpr Runtime runtimes[] = {
    {"java", has_stepper},
    {"node", has_stepper},
    {"nodejs", has_stepper},
    {"luajit", has_stepper},
    {"php", has_stepper},
    {"python", has_stepper},
    {"beam", "run it with +JPperf true, or it loses frames"},
    {"ruby", "if 'sframectl serve' has no stepper for it, run it with --yjit-perf"},
    {"grep", "no flag gives it frame pointers; (*NO_JIT) before a pattern turns the JIT off"},
};

}  // namespace

std::string_view jit_cure(std::string_view program) {
    // Without its version or kind, as in ruby3.1, luajit-2.1 or beam.smp.
    std::string_view name = program.substr(program.rfind('/') + 1);
    name = name.substr(0, name.find_first_of("0123456789-. "));
    const auto* runtime = std::ranges::find(runtimes, name, &Runtime::name);
    if (runtime == std::end(runtimes)) {
        return "have its JIT keep frame pointers, or turn the JIT off";
    }
    return runtime->cure;
}

Blame blame_jit(std::string_view program, StackCounts stacks) {
    return {"JIT code of " + printable(program), std::string(jit_cure(program)), stacks};
}

Blame blame_depth_limit(std::uint64_t stacks) {
    return {"the depth limit", "raise kernel.perf_event_max_stack", {.cut = stacks}};
}

std::string percent(std::uint64_t part, std::uint64_t whole) {
    const auto tenths =
        static_cast<std::uint64_t>(1000.0L * part / std::max<std::uint64_t>(whole, 1));
    return fmt::format("{}.{}%", tenths / 10, tenths % 10);
}

std::string describe(const StackCounts& stacks) {
    const std::uint64_t total = stacks.total();
    return fmt::format("{} exact, {} guessed, {} cut", percent(stacks.exact, total),
                       percent(stacks.guessed, total), percent(stacks.cut, total));
}

std::vector<Blame> worst_first(std::vector<Blame> blames) {
    std::erase_if(blames, [](const Blame& blame) { return blame.stacks.total() == 0; });
    std::ranges::stable_sort(blames, std::greater(),
                             [](const Blame& blame) { return blame.stacks.total(); });
    return blames;
}

}  // namespace sframe::ctl
