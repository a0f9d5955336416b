// SPDX-License-Identifier: GPL-2.0-or-later
// A copy of a file's code gets the file's table once the daemon has looked at its process.
#include <sys/mman.h>

#include <algorithm>
#include <csignal>

#include "base/proc_maps.hpp"
#include "harness/daemon.hpp"
#include "harness/library.hpp"

namespace selftest {
namespace {

constexpr std::size_t page = 4096;
constexpr int writable = PROT_READ | PROT_WRITE;
constexpr int executable = PROT_READ | PROT_EXEC;
constexpr int anonymous = MAP_PRIVATE | MAP_ANONYMOUS;

class MovedText : public SframectlTest {
protected:
    void SetUp() override {
        SframectlTest::SetUp();
        if (!IsSkipped()) {
            daemon.emplace();
        }
    }

    static char* text_of(const Library& library) {
        return reinterpret_cast<char*>(library.base() + library.offset_of("hop") / page * page);
    }

    void move_by_mremap(std::string_view code) const {
        auto* copy = static_cast<char*>(mmap(nullptr, page, writable, anonymous, -1, 0));
        code.copy(copy, page);
        check(mprotect(copy, page, executable), "mprotect");
        ASSERT_EQ(mremap(copy, page, page, MREMAP_MAYMOVE | MREMAP_FIXED, text), text);
    }

    void rewrite(std::string_view code, int protection) const {
        check(mprotect(text, page, writable), "mprotect");
        code.copy(text, page);
        check(mprotect(text, page, protection), "mprotect");
    }

    void expect_table() const {
        EXPECT_TRUE(eventually([&] { return library.difference().empty() && stand_in_at(text); }));
    }

    // backtrace(3) would apply the library's CFI to the other code, and so cannot judge.
    void expect_no_table() const {
        const std::uint64_t exact = module_status().exact_samples;
        sample_until_looked_at(library);
        sample_until_looked_at(library);
        EXPECT_EQ(module_status().exact_samples, exact);
    }

    // The same code at the same offsets, with different frames.
    const Library library{subject("v1/hop.so")};
    const Library other_library{subject("hop-large.so")};
    char* const text = text_of(library);
    const std::string own_code{text, page};
    const std::string other_code{text_of(other_library), page};
    std::optional<Daemon> daemon;
};

TEST_F(MovedText, GetsItsTableAfterMremapAndKeepsItInAFork) {
    move_by_mremap(own_code);
    expect_table();
    daemon.reset();
    in_child([&] { EXPECT_EQ(library.difference(), ""); });
}

TEST_F(MovedText, KeepsItsTableThroughAScan) {
    move_by_mremap(own_code);
    expect_table();
    daemon.reset();
    read_all_processes_again();
    EXPECT_EQ(library.difference(), "");
}

TEST_F(MovedText, GetsItsTableWhenCopiedBackInPlace) {
    ASSERT_EQ(mmap(text, page, writable, anonymous | MAP_FIXED, -1, 0), text);
    rewrite(own_code, executable);
    expect_table();
}

TEST_F(MovedText, OtherCodeInheritsNothing) {
    move_by_mremap(own_code);
    expect_table();
    move_by_mremap(other_code);
    expect_no_table();
    rewrite(own_code, executable);
    expect_table();
    rewrite(other_code, executable);
    expect_no_table();
}

TEST_F(MovedText, WritableCopyCanChangeUnseenAndSoHasNoTable) {
    move_by_mremap(own_code);
    expect_table();
    rewrite(own_code, writable | executable);
    expect_no_table();
}

TEST_F(MovedText, ComparingFaultsNothingIn) {
    auto* const other_text = text_of(other_library);
    ASSERT_EQ(mmap(other_text, page, executable, anonymous | MAP_FIXED, -1, 0), other_text);
    move_by_mremap(other_code);
    sample_until_looked_at(library);
    unsigned char resident = 0;
    check(mincore(other_text, page, &resident), "mincore");
    EXPECT_EQ(resident, 0);
    // The library's destructors are in that page.
    check(mprotect(other_text, page, writable | executable), "mprotect");
    other_code.copy(other_text, page);
}

using MovedProgram = SframectlTest;

TEST_F(MovedProgram, GetsItsTableThoughItMovedBeforeInsmod) {
    unload_module();
    Child child({subject("gaps/cases-sframe"), "move", "stop"});
    child.wait_until_stopped();
    load_module();
    const Daemon daemon;
    const std::vector<sframe::Vma> vmas = sframe::vmas_of(child.pid());
    const auto copy = std::ranges::find_if(
        vmas, [](const auto& vma) { return vma.permissions == "r-xp" && vma.path.empty(); });
    ASSERT_NE(copy, vmas.end());

    // It runs for one sample, and then stands still while the daemon looks.
    perf_event_attr timer = cpu_clock(2'000'000);
    timer.exclude_kernel = 1;
    Sampler sampler(timer, child.pid());
    check(kill(child.pid(), SIGCONT), "kill");
    for (sframe_status now = module_status(); now.samples == now.exact_samples;) {
        now = module_status();
    }
    check(kill(child.pid(), SIGSTOP), "kill");
    const auto* code = reinterpret_cast<const void*>(copy->start);
    EXPECT_TRUE(eventually([&] { return !!stand_in_at(code, child.pid()); }));
    // All of its code has moved, so the daemon has only now heard of the file.
    settle_module();
    const sframe_status before = module_status();
    sampler.take();
    EXPECT_EQ(child.stop(SIGCONT), 0);
    const std::size_t samples = sampler.take().size();
    EXPECT_GT(samples, 0);
    EXPECT_GT(module_status().exact_samples - before.exact_samples, samples * 9 / 10)
        << run({"sframectl", "status"}).output;
}

}  // namespace
}  // namespace selftest
