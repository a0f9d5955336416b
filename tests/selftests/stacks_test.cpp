// SPDX-License-Identifier: GPL-2.0-or-later
// The main job: for each SFrame version, the kernel's callchain equals backtrace(3).
#include <gmock/gmock.h>
#include <sys/mman.h>

#include "harness/library.hpp"
#include "harness/module.hpp"
#include "support/process.hpp"

namespace selftest {
namespace {

constexpr int exit_stacks_differ = 1;

class Stacks : public ModuleTest, public testing::WithParamInterface<std::string> {
protected:
    void SetUp() override {
        ModuleTest::SetUp();
        if (!IsSkipped() && !exists(built("shapes"))) {
            GTEST_SKIP() << "its assembler comes from conda-forge, which needs micromamba";
        }
    }

    static std::string built(const std::string& name) { return subject(GetParam() + "/" + name); }

    static void expect_right(const std::string& shape, const std::string& program = "shapes") {
        const Outcome outcome = run({built(program), shape, built("hop.so")});
        EXPECT_EQ(outcome.status, 0) << shape << "\n" << outcome.output;
    }
};

TEST_P(Stacks, TableHasThatVersion) {
    expect_right("deep");
    const auto file = module_file(built("shapes"));
    ASSERT_TRUE(file);
    EXPECT_EQ(file->source, SFRAME_SOURCE_FILE);
    EXPECT_EQ(file->bad_functions, 0);
    EXPECT_EQ(file->version, GetParam()[1] - '0');
}

TEST_P(Stacks, Deep) {
    expect_right("deep");
}

TEST_P(Stacks, Alloca) {
    expect_right("alloca");
}

TEST_P(Stacks, LargeFrame) {
    expect_right("large_frame");
}

TEST_P(Stacks, EndsInNoreturnCall) {
    expect_right("noreturn");
}

TEST_P(Stacks, Thread) {
    expect_right("thread");
}

TEST_P(Stacks, ForkedChild) {
    expect_right("fork");
}

TEST_P(Stacks, LibraryJustOpened) {
    expect_right("dlopen");
}

TEST_P(Stacks, NotPositionIndependent) {
    expect_right("deep", "shapes-no-pie");
}

TEST_P(Stacks, FirstSampleAfterExec) {
    const sframe::Fd output(check(memfd_create("output", 0), "memfd_create"));
    const std::string program = built("first_call");
    const Chain chain = last_sample_of(program, "syscalls/sys_enter_getppid", output.get());

    Chain expected(2);
    check(pread(output.get(), expected.data(), expected.size() * sizeof(expected[0]), 0), "pread");
    ASSERT_GE(chain.size(), 3);
    EXPECT_THAT(expected, testing::ElementsAre(chain[1], chain[2]));
}

class OmittedFramePointers : public Stacks {};

TEST_P(OmittedFramePointers, TheSameCasesFailWithoutTheModule) {
    unload_module();
    for (const char* shape :
         {"deep", "alloca", "large_frame", "noreturn", "thread", "fork", "dlopen"}) {
        EXPECT_EQ(run({built("shapes"), shape, built("hop.so")}).status, exit_stacks_differ)
            << shape;
    }
    EXPECT_EQ(run({built("shapes-no-pie"), "deep"}).status, exit_stacks_differ);
}

const auto name_of = [](const auto& info) { return info.param; };

#ifdef __aarch64__
INSTANTIATE_TEST_SUITE_P(Format, Stacks,
                         testing::Values("v1", "v1_fp", "v1_signed", "v2_pcrel", "v3_fixed"),
                         name_of);
INSTANTIATE_TEST_SUITE_P(Format, OmittedFramePointers, testing::Values("v1"), name_of);
#else
const auto formats = testing::Values("v1", "v2", "v2_pcrel", "v3");
INSTANTIATE_TEST_SUITE_P(Format, Stacks, formats, name_of);
INSTANTIATE_TEST_SUITE_P(Format, OmittedFramePointers, formats, name_of);

class FlexibleStacks : public Stacks {};

TEST_P(FlexibleStacks, RealignedStack) {
    expect_right("realigned");
    unload_module();
    EXPECT_EQ(run({built("shapes"), "realigned"}).status, exit_stacks_differ);
}

INSTANTIATE_TEST_SUITE_P(Format, FlexibleStacks, testing::Values("v3"), name_of);
#endif

}  // namespace
}  // namespace selftest
