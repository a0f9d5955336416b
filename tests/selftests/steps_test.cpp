// SPDX-License-Identifier: GPL-2.0-or-later
// After `sframectl add`, the module's whole callchain is exact at each instruction. tests/steps has
// the method, and runs the same walker natively on many more libraries.
#include "harness/daemon.hpp"
#include "harness/stepper.hpp"
#include "steps/judge.hpp"

namespace selftest {
namespace {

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
    expect_every_step_exact(step_with_module, added("steps/glibc"), "libc.so");
}

TEST_F(Steps, DebiansGo) {
    expect_go_steps_exact(step_with_module, added("go-debian-cgo"));
}

TEST_F(Steps, CurrentGo) {
    expect_go_steps_exact(step_with_module, added("go-current-cgo"));
}

// Native stepping is for x86-64 alone.
#ifdef __aarch64__
TEST_F(Steps, Openssl) {
    expect_every_step_exact(step_with_module, added("steps/openssl"), "libcrypto");
}

TEST_F(Steps, StrippedStaticMusl) {
    expect_every_step_exact(step_with_module, added("steps/musl"), "musl");
}

TEST_F(Steps, Gmp) {
    expect_every_step_exact(step_with_module, added("steps/gmp"), "libgmp");
}
#endif

}  // namespace
}  // namespace selftest
