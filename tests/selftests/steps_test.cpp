// SPDX-License-Identifier: GPL-2.0-or-later
// After `sframectl add`, the module's whole callchain is exact at each instruction. tests/steps has
// the method, and runs the same walker natively on many more libraries.
#include "harness/daemon.hpp"
#include "harness/stepper.hpp"
#include "steps/judge.hpp"

namespace selftest {
namespace {

#ifdef __aarch64__
// A function that is interrupted may not yet have saved the register that holds a caller's CFA.
constexpr double frames_percent = 90;
#else
constexpr double frames_percent = 99.9;
#endif

class Steps : public SframectlTest {
protected:
    // A program that is missing is left for the judge to skip.
    static std::string added(const std::string& name) {
        const std::string program = runtime(name);
        if (exists(program)) {
            const Outcome outcome = run({"sframectl", "add", program});
            EXPECT_EQ(outcome.status, 0) << outcome.output;
        }
        return program;
    }
};

TEST_F(Steps, Glibc) {
    expect_steps_exact(step_with_module, added("steps/glibc"), "libc.so");
}

TEST_F(Steps, DebiansGo) {
    expect_go_steps_exact(step_with_module, added("go-debian-cgo"));
}

TEST_F(Steps, CurrentGo) {
    expect_go_steps_exact(step_with_module, added("go-current-cgo"));
}

TEST_F(Steps, WrongAndUnusualCfi) {
    expect_steps_exact(step_with_module, added("steps/frames"), "frames", frames_percent);
}

// Native stepping is for x86-64 alone.
#ifdef __aarch64__
TEST_F(Steps, GrowthOfAGoStack) {
    expect_go_steps_exact(step_with_module, added("go-debian-grow"));
    expect_go_steps_exact(step_with_module, added("go-current-grow"));
}

TEST_F(Steps, Throw) {
    expect_steps_exact(step_with_module, added("steps/throw"), "libgcc_s", 98);
}

TEST_F(Steps, Openssl) {
    expect_steps_exact(step_with_module, added("steps/openssl"), "libcrypto");
}

TEST_F(Steps, StrippedStaticMusl) {
    expect_steps_exact(step_with_module, added("steps/musl"), "musl");
}

TEST_F(Steps, Gmp) {
    expect_steps_exact(step_with_module, added("steps/gmp"), "libgmp");
}
#endif

}  // namespace
}  // namespace selftest
