// SPDX-License-Identifier: GPL-2.0-or-later
#include "steps/judge.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <utility>

#include "steps/conventions.hpp"
#include "steps/shadow.hpp"

namespace selftest {
namespace {

constexpr std::uint64_t fewest_steps_in_library = 10000;
constexpr std::size_t misses_shown = 12;

Score score_of(Stepper& stepper, const std::string& program) {
    const Conventions conventions(program);
    const Workload workload(program);
    const std::uint64_t first_root = conventions.first_root().value_or(workload.entry_point());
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
        if (conventions.moves_stack(state.pc)) {
            shadow->expect_move();
        }
        score.add(conventions.true_chain(shadow->chain(), walk.chain), walk);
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

void expect_steps_exact(Stepper& stepper, const std::string& program, const std::string& library,
                        double percent) {
    if (!exists(program)) {
        GTEST_SKIP() << program << " was not built: a package or a compiler is missing";
    }
    judge(score_of(stepper, program), library, percent);
}

}  // namespace selftest
