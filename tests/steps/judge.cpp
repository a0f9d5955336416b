// SPDX-License-Identifier: GPL-2.0-or-later
#include "steps/judge.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "elf/symbols.hpp"
#include "steps/shadow.hpp"

namespace selftest {
namespace {

constexpr std::uint64_t fewest_steps_in_library = 10000;
constexpr std::size_t misses_shown = 12;

// Where a program's stacks end, by its own symbols.
struct Roots {
    std::uint64_t first = 0;  // 0: the entry point
    // What these call runs on another stack, which has no further callers.
    std::vector<sframe::Range> stack_bases;

    Chain cut_at_base(Chain chain, const Chain& walked) const {
        const auto is_base = [&](std::uint64_t address) {
            return std::ranges::any_of(stack_bases,
                                       [&](auto base) { return base.contains(address); });
        };
        // Within the function itself, either stack is right.
        const bool has_switched = walked.size() == 1;
        const auto base =
            std::find_if(chain.begin() + (has_switched ? 0 : 1), chain.end(), is_base);
        chain.erase(base == chain.end() ? base : base + 1, chain.end());
        return chain;
    }
};

Roots go_roots(const std::string& program) {
    Roots roots;
    const sframe::ElfFile elf = sframe::ElfFile::open(program);
    for (const sframe::Symbol& symbol : sframe::function_symbols(elf)) {
        if (symbol.name == "runtime.goexit.abi0") {
            roots.first = symbol.address;
        } else if (symbol.name == "runtime.mcall" || symbol.name == "runtime.morestack.abi0" ||
                   (symbol.name == "gogo" && elf.machine() == EM_AARCH64)) {  // it overwrites LR
            roots.stack_bases.push_back({symbol.address, symbol.address + symbol.size});
        }
    }
    return roots;
}

Score score_of(Stepper& stepper, const std::string& program, const Roots& roots) {
    const Workload workload(program);
    const std::uint64_t first_root = roots.first != 0 ? roots.first : workload.entry_point();
    Score score(workload.pid());
    std::optional<ShadowStack> shadow;
    std::uint64_t last_pc = 0;
    stepper(workload, [&](const Machine& state, const Walk& walk) {
        // A repeat prefix stops at one instruction many times, with the same stack.
        if (std::exchange(last_pc, state.pc) == state.pc) {
            return;
        }
        if (!shadow) {
            shadow.emplace(state, walk.chain, first_root);
            return;
        }
        shadow->advance(state);
        score.add(roots.cut_at_base(shadow->chain(), walk.chain), walk);
    });
    return score;
}

void judge(const Score& score, const std::string& library, double percent) {
    const Tally whole = score.tally();
    const Tally inside = score.tally(library);
    fmt::print("# {:.3f}% of {} steps exact; in {}, {:.3f}% of {}\n{}", whole.percent_exact(),
               whole.steps, library, inside.percent_exact(), inside.steps,
               score.worst_misses(misses_shown));
    EXPECT_EQ(whole.lies, 0) << "wrong stacks were called exact";
    EXPECT_GE(inside.steps, fewest_steps_in_library);
    EXPECT_GE(inside.percent_exact(), percent);
    EXPECT_GE(whole.percent_exact(), percent);
}

}  // namespace

void expect_every_step_exact(Stepper& stepper, const std::string& program,
                             const std::string& library) {
    if (!exists(program)) {
        GTEST_SKIP() << program << " was not built: a package is missing";
    }
    judge(score_of(stepper, program, {}), library, 100);
}

void expect_go_steps_exact(Stepper& stepper, const std::string& program) {
    if (!exists(program)) {
        GTEST_SKIP() << program << " was not built: that release of Go is missing";
    }
    judge(score_of(stepper, program, go_roots(program)), "go-", 99.9);
}

}  // namespace selftest
