// SPDX-License-Identifier: GPL-2.0-or-later
// The steppers of V8 and LuaJIT, compiled natively.
#include "steps/native/jit_test.hpp"

namespace selftest {
namespace {

class Scripts : public JitTest {
protected:
    void expect_exact(const std::vector<std::string>& command) {
        constexpr double exact_enough = 99;
        if (!has_program(command.front())) {
            GTEST_SKIP() << command.front() << " is not installed";
        }
        start(command);
        step_in_bursts();
        judge("steps of " + command.front(), exact_enough);
        take_samples();
        judge("samples of " + command.front(), exact_enough);
    }

    const std::string scripts_ = SFRAME_ROOT "/tests/selftests/subjects/runtimes/";
};

TEST_F(Scripts, Node) {
    expect_exact({"node", scripts_ + "mix.js"});
}

TEST_F(Scripts, NodeWithItsLowerTiers) {
    expect_exact({"node", "--no-opt", scripts_ + "mix.js"});
    expect_exact({"node", "--no-opt", "--no-sparkplug", scripts_ + "mix.js"});
}

TEST_F(Scripts, LuaJit) {
    expect_exact({"luajit", scripts_ + "mix.lua"});
}

}  // namespace
}  // namespace selftest
