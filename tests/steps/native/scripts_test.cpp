// SPDX-License-Identifier: GPL-2.0-or-later
// The steppers of CPython, V8, YJIT, PHP and LuaJIT, compiled natively.
#include "steps/native/jit_test.hpp"

namespace selftest {
namespace {

class Scripts : public JitTest {
protected:
    void expect_exact(const std::vector<std::string>& command, double exact_enough = 99) {
        if (!has_program(command.front()) && !exists(command.front())) {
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

TEST_F(Scripts, Python) {
    starts_in_jit_code_ = false;
    for (const char* python : {BUILD "/python3.12", BUILD "/python3.14"}) {
        expect_exact({python, "-X", "perf", scripts_ + "mix.py"}, 99.9);
    }
}

TEST_F(Scripts, Node) {
    expect_exact({"node", scripts_ + "mix.js"});
}

TEST_F(Scripts, NodeWithItsLowerTiers) {
    expect_exact({"node", "--no-opt", scripts_ + "mix.js"});
    expect_exact({"node", "--no-opt", "--no-sparkplug", scripts_ + "mix.js"});
}

TEST_F(Scripts, NodeWithAValueThatLooksLikeAReturnAddress) {
    expect_exact({"node", "--no-opt", "--no-sparkplug", scripts_ + "lookalike.js"});
}

TEST_F(Scripts, Yjit) {
    expect_exact({"ruby", "--yjit", scripts_ + "mix.rb"});
}

TEST_F(Scripts, Php) {
    for (const std::string kind : {"tracing", "function"}) {
        expect_exact({"php", "-dopcache.enable_cli=1", "-dopcache.jit_buffer_size=16M",
                      "-dopcache.file_update_protection=0", "-dopcache.jit=" + kind,
                      scripts_ + "mix.php"});
    }
}

TEST_F(Scripts, LuaJit) {
    expect_exact({"luajit", scripts_ + "mix.lua"});
}

}  // namespace
}  // namespace selftest
