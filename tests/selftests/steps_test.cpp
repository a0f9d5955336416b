// SPDX-License-Identifier: GPL-2.0-or-later
// After `sframectl add`, the whole callchain is exact at each instruction of real libraries, also
// in hand-written code that has no CFI.
#include <algorithm>

#include <fmt/core.h>

#include "elf/symbols.hpp"
#include "harness/daemon.hpp"
#include "stepping/score.hpp"
#include "stepping/shadow.hpp"
#include "stepping/workload.hpp"

namespace selftest {
namespace {

constexpr double most = 99;
constexpr double nearly_all = 99.5;
constexpr double all = 100;
constexpr std::uint64_t fewest_steps_in_library = 10000;
constexpr std::size_t misses_shown = 12;

// Where a program's stacks end, by its own symbols.
struct Roots {
    std::uint64_t first = 0;  // 0: the entry point
    // What these call runs on another stack, which has no further callers.
    std::vector<sframe::Range> stack_bases;

    Chain cut_at_base(Chain chain, const Chain& kernel) const {
        const auto is_base = [&](std::uint64_t address) {
            return std::ranges::any_of(stack_bases,
                                       [&](auto base) { return base.contains(address); });
        };
        // Within the function itself, either stack is right.
        const bool has_switched = kernel.size() == 1;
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

Score step_through(Workload& workload, const Roots& roots) {
    const std::uint64_t first_root = roots.first != 0 ? roots.first : workload.entry_point();
    Score score(workload.pid());
    std::optional<ShadowStack> shadow;
    const sframe_status before = module_status();
    std::uint64_t wrong = 0;  // with repeats of an instruction, as the module counts
    workload.step_to_end([&](const Machine& state, const Chain& kernel) {
        if (!shadow) {
            shadow.emplace(state, kernel, first_root);
            return;
        }
        const bool advanced = shadow->advance(state);
        const Chain truth = roots.cut_at_base(shadow->chain(), kernel);
        wrong += kernel != truth ? 1 : 0;
        if (advanced) {
            score.add(truth, kernel);
        }
    });

    // A cut stack is wrong and says so. Take all the other wrong ones to have been called exact.
    const sframe_status after = module_status();
    const auto cut_in = [](const sframe_status& status) -> std::uint64_t {
        return status.samples - status.ends[SFRAME_END_OUTERMOST];
    };
    const std::uint64_t misleading = wrong - std::min(wrong, cut_in(after) - cut_in(before));
    const std::uint64_t exact = after.exact_samples - before.exact_samples;
    fmt::print("# at most {} of the {} stacks that were called exact are wrong\n", misleading,
               exact);
    EXPECT_LE(misleading, exact / 1000);
    // The shadow stack cannot tell whether the frames that it began with reach a root.
    EXPECT_GE(100.0 * exact, most * (after.samples - before.samples));
    return score;
}

class Steps : public SframectlTest {
protected:
    static void expect_exact(const std::string& name, const std::string& library, double percent) {
        const std::string program = subject("steps/" + name);
        if (add_if_built(program)) {
            Workload workload(program);
            judge(step_through(workload, {}), name, library, percent);
        }
    }

    static void expect_go_exact(const std::string& name) {
        const std::string program = runtime(name);
        if (add_if_built(program)) {
            Workload workload(program, "steps");
            judge(step_through(workload, go_roots(program)), name, name, most);
        }
    }

private:
    static bool add_if_built(const std::string& program) {
        if (!exists(program)) {
            [&] { GTEST_SKIP() << program << " was not built: a package is missing"; }();
            return false;
        }
        const Outcome added = run({"sframectl", "add", program});
        EXPECT_EQ(added.status, 0) << added.output;
        return true;
    }

    static void judge(const Score& score, const std::string& name, const std::string& library,
                      double percent) {
        const Tally whole = score.tally();
        const Tally inside = score.tally(library);
        fmt::print("# {}: {:.3f}% of {} steps exact; in {}, {:.3f}% of {}\n{}", name,
                   whole.percent_exact(), whole.steps, library, inside.percent_exact(),
                   inside.steps, score.worst_misses(misses_shown));
        EXPECT_GE(inside.steps, fewest_steps_in_library);
        EXPECT_GE(inside.percent_exact(), percent);
        EXPECT_GE(whole.percent_exact(), percent);
    }
};

TEST_F(Steps, DebiansGo) {
    expect_go_exact("go-debian-cgo");
}

TEST_F(Steps, CurrentGo) {
    expect_go_exact("go-current-cgo");
}

TEST_F(Steps, Glibc) {
    expect_exact("glibc", "libc.so", all);
}

TEST_F(Steps, Openssl) {
    expect_exact("openssl", "libcrypto", all);
}

TEST_F(Steps, StrippedStaticMusl) {
    expect_exact("musl", "musl", nearly_all);
}

TEST_F(Steps, Gmp) {
    expect_exact("gmp", "libgmp", nearly_all);
}

#ifdef __x86_64__
TEST_F(Steps, Libgcrypt) {
    expect_exact("gcrypt", "libgcrypt", all);
}

TEST_F(Steps, LibjpegTurbo) {
    expect_exact("jpeg", "libjpeg", nearly_all);
}

TEST_F(Steps, Nettle) {
    expect_exact("nettle", "libnettle", nearly_all);
}

TEST_F(Steps, Openblas) {
    expect_exact("openblas", "libopenblas", nearly_all);
}

TEST_F(Steps, X264) {
    expect_exact("x264", "libx264", nearly_all);
}

TEST_F(Steps, Dav1d) {
    expect_exact("dav1d", "libdav1d", nearly_all);
}
#endif

}  // namespace
}  // namespace selftest
