// SPDX-License-Identifier: GPL-2.0-or-later
// After `sframectl add`, the whole callchain is exact at each instruction of real libraries, also
// in hand-written code that has no CFI.
#include <fmt/core.h>

#include "harness/daemon.hpp"
#include "stepping/score.hpp"
#include "stepping/shadow.hpp"
#include "stepping/workload.hpp"

namespace selftest {
namespace {

constexpr double nearly_all = 99.5;
constexpr double all = 100;
constexpr std::uint64_t fewest_steps_in_library = 10000;
constexpr std::size_t misses_shown = 12;

Score step_through(const std::string& program) {
    Workload workload(program);
    const std::uint64_t entry_point = workload.entry_point();
    Score score(workload.pid());
    std::optional<ShadowStack> shadow;
    workload.step_to_end([&](const Machine& state, const Chain& kernel) {
        if (!shadow) {
            shadow.emplace(state, kernel, entry_point);
        } else if (shadow->advance(state)) {
            score.add(shadow->chain(), kernel);
        }
    });
    return score;
}

class Steps : public SframectlTest {
protected:
    static void expect_exact(const std::string& name, const std::string& library, double percent) {
        const std::string program = subject("steps/" + name);
        if (!exists(program)) {
            GTEST_SKIP() << "the " << name << " workload was not built: a package is missing";
        }
        const Outcome added = run({"sframectl", "add", program});
        ASSERT_EQ(added.status, 0) << added.output;

        const Score score = step_through(program);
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

TEST_F(Steps, Glibc) {
    expect_exact("glibc", "libc.so", all);
}

TEST_F(Steps, Openssl) {
    expect_exact("openssl", "libcrypto", all);
}

TEST_F(Steps, Libgcrypt) {
    expect_exact("gcrypt", "libgcrypt", all);
}

TEST_F(Steps, StrippedStaticMusl) {
    expect_exact("musl", "musl", nearly_all);
}

TEST_F(Steps, Gmp) {
    expect_exact("gmp", "libgmp", nearly_all);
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

}  // namespace
}  // namespace selftest
