// SPDX-License-Identifier: GPL-2.0-or-later
// Code that no file backs: what counts as code, what keeps a table, and who is blamed.
#include <gmock/gmock.h>
#include <sys/mman.h>

#include <csignal>
#include <cstring>
#include <filesystem>

#include "harness/library.hpp"
#include "harness/module.hpp"
#include "jit_code.hpp"
#include "support/process.hpp"

namespace selftest {
namespace {

using testing::ElementsAre;

constexpr std::size_t page = 4096;
constexpr int writable = PROT_READ | PROT_WRITE;
constexpr int executable = PROT_READ | PROT_EXEC;
constexpr int anonymous = MAP_PRIVATE | MAP_ANONYMOUS;

char* map(int protection, int flags, char* address = nullptr, std::size_t size = page,
          int fd = -1) {
    void* memory = mmap(address, size, protection, flags | (address ? MAP_FIXED : 0), fd, 0);
    check(memory == MAP_FAILED ? -1 : 0, "mmap");
    return static_cast<char*>(memory);
}

char* compile(std::string_view code, int flags = anonymous, int fd = -1) {
    char* memory = map(writable, flags, nullptr, page, fd);
    code.copy(memory, page);
    check(mprotect(memory, page, executable), "mprotect");
    return memory;
}

std::uint64_t address_of(const void* pointer) {
    return reinterpret_cast<std::uintptr_t>(pointer);
}

// What the walk makes of a frame record that holds this return address.
Chain callers_from(std::uint64_t return_address) {
    static char* const code = compile(samples_with_fp);
    std::uint64_t record[] = {0, return_address};
    Sampler sampler(tracepoint("syscalls/sys_enter_getppid"));
    reinterpret_cast<Hop*>(code)(nullptr, record);
    const Chain chain = sampler.take_last();
    return {chain.begin() + 1, chain.end()};
}

void expect_frame_kept(char* code) {
    Oracle oracle;
    sample_through(reinterpret_cast<Hop*>(code), oracle);
    ASSERT_GT(oracle.kernel().size(), 4);
    EXPECT_EQ(oracle.kernel()[1], address_of(code + after_call));
}

using Jit = ModuleTest;

TEST_F(Jit, DataIsNeverAFrame) {
    static const char constant[page] = "constant";
    const std::string on_heap(100, 'x');
    char* was_code = compile(calls_back);
    char* unmapped = compile(calls_back);
    char* between = map(writable, anonymous, nullptr, 3 * page);
    std::memset(between, 1, 3 * page);
    check(mprotect(between, page, executable), "mprotect");
    check(mprotect(between + 2 * page, page, executable), "mprotect");
    const char* untouched = map(writable, anonymous);
    EXPECT_THAT(callers_from(address_of(between)), ElementsAre(address_of(between)));
    check(mprotect(was_code, page, PROT_READ), "mprotect");
    check(munmap(unmapped, page), "munmap");

    for (const void* data : std::initializer_list<const void*>{
             &on_heap, on_heap.data(), constant, was_code, unmapped, between + page, untouched}) {
        EXPECT_THAT(callers_from(address_of(data)), ElementsAre()) << data;
    }
    for (const std::uint64_t number : {1UL, 1UL << 47, 1UL << 63, ~0UL << 31}) {
        EXPECT_THAT(callers_from(number), ElementsAre()) << number;
    }
}

TEST_F(Jit, DataWhereALibraryWasIsNoFrame) {
    char* address = nullptr;
    {
        const Library library(subject("v1/hop.so"));
        address = reinterpret_cast<char*>(library.hop()) + 1;
    }
    std::memset(map(writable, anonymous, address - address_of(address) % page), 1, page);
    EXPECT_THAT(callers_from(address_of(address)), ElementsAre());
}

TEST_F(Jit, FramePointerCodeKeepsItsFramesInEveryKindOfMemory) {
    const sframe::Fd memfd = memfd_with(std::string(page, 0));
    char* writable_code = map(writable | executable, anonymous);
    calls_back.copy(writable_code, page);
    __builtin___clear_cache(writable_code, writable_code + page);
    char* moved = reserve_addresses(page);
    mremap(compile(calls_back), page, page, MREMAP_MAYMOVE | MREMAP_FIXED, moved);
    const std::vector<char*> all{compile(calls_back), writable_code, moved,
                                 compile(calls_back, MAP_SHARED | MAP_ANONYMOUS),
                                 compile(calls_back, MAP_SHARED, memfd.get())};
    std::ranges::for_each(all, expect_frame_kept);
    reload_module();
    std::ranges::for_each(all, expect_frame_kept);
}

// A fork copies no page-table entries of shared memory or of a file.
TEST_F(Jit, CodeWhosePageIsAbsentIsStillAFrame) {
    const sframe::Fd memfd = memfd_with(std::string(page, 0));
    const Library library(subject("wild-none.so"));
    const std::vector<const void*> all{
        compile(calls_back, MAP_SHARED | MAP_ANONYMOUS) + 1,
        compile(calls_back, MAP_SHARED, memfd.get()) + 1,
        reinterpret_cast<char*>(library.base() + library.offset_of("call_with") + 1)};
    const auto expect_frames = [&] {
        for (const void* code : all) {
            EXPECT_THAT(callers_from(address_of(code)), ElementsAre(address_of(code)));
        }
    };
    in_child(expect_frames);
    reload_module();
    in_child(expect_frames);
}

TEST_F(Jit, ProgramIsBlamed) {
    reload_module();
    callers_from(1);
    const auto program = module_file(std::filesystem::read_symlink("/proc/self/exe"));
    ASSERT_TRUE(program);
    EXPECT_EQ(program->jit_incomplete, 1);
    EXPECT_EQ(program->incomplete, 0);
}

class MovedText : public ModuleTest {
protected:
    // The same code at the same offsets, with different frames.
    const Library library{subject("v1/hop.so")};
    const Library other_library{subject("hop-large.so")};
    char* const text = text_of(library);
    const std::string own_code{text, page};
    const std::string other_code{text_of(other_library), page};

    static char* text_of(const Library& library) {
        return reinterpret_cast<char*>(library.base() + library.offset_of("hop") / page * page);
    }

    void move_by_mremap(std::string_view code) const {
        mremap(compile(code), page, page, MREMAP_MAYMOVE | MREMAP_FIXED, text);
    }

    void rewrite(std::string_view code, int protection) const {
        check(mprotect(text, page, writable), "mprotect");
        code.copy(text, page);
        check(mprotect(text, page, protection), "mprotect");
    }

    // backtrace(3) would apply the library's CFI to the other code.
    void expect_no_table() const {
        Sampler sampler(tracepoint("syscalls/sys_enter_getppid"));
        const std::uint64_t before = module_status().table_frames;
        library.hop()([](void*) { Oracle::trigger(); }, nullptr);
        const Chain chain = sampler.take_last();
        ASSERT_GT(chain.size(), 1);
#ifdef __aarch64__
        // The tests have a table there, and x29 leads past the library to this function's caller.
        EXPECT_GT(module_status().table_frames, before);
        EXPECT_EQ(chain.at(3), address_of(__builtin_return_address(0)));
#else
        EXPECT_EQ(module_status().table_frames, before);
#endif
    }
};

TEST_F(MovedText, KeepsItsTableAfterMremap) {
    move_by_mremap(own_code);
    EXPECT_EQ(library.difference(), "");
    in_child([&] { EXPECT_EQ(library.difference(), ""); });
    read_all_processes_again();
    EXPECT_EQ(library.difference(), "");
}

TEST_F(MovedText, KeepsItsTableWhenCopiedBackInPlace) {
    for (const int at_first : {writable, writable | executable, executable}) {
        map(at_first, anonymous, text);
        rewrite(own_code, executable);
        EXPECT_EQ(library.difference(), "") << at_first;
    }
}

TEST_F(MovedText, OtherCodeInheritsNothing) {
    move_by_mremap(other_code);
    expect_no_table();
    move_by_mremap(own_code);
    ASSERT_EQ(library.difference(), "");
    move_by_mremap(other_code);
    expect_no_table();
    rewrite(own_code, executable);
    ASSERT_EQ(library.difference(), "");
    rewrite(other_code, executable);
    expect_no_table();
}

TEST_F(MovedText, WritableCopyCanChangeUnseenAndSoHasNoTable) {
    move_by_mremap(own_code);
    rewrite(own_code, writable | executable);
    other_code.copy(text, page);
    expect_no_table();
    own_code.copy(text, page);
}

TEST_F(MovedText, ComparingFaultsNothingIn) {
    map(executable, anonymous, text);
    unsigned char resident = 0;
    check(mincore(text, page, &resident), "mincore");
    EXPECT_EQ(resident, 0);
    rewrite(own_code, executable);
}

TEST_F(MovedText, ProgramsTextThatMovedBeforeInsmod) {
    unload_module();
    Child child({subject("gaps/cases-sframe"), "move", "stop"});
    child.wait_until_stopped();
    load_module();
    // A sample in a system call starts in libc, which has no table.
    perf_event_attr timer = cpu_clock(2'000'000);
    timer.exclude_kernel = 1;
    Sampler sampler(timer, child.pid());
    EXPECT_EQ(child.stop(SIGCONT), 0);
    const std::vector<Chain> chains = sampler.take();
    const auto deep = std::ranges::count_if(chains, [](auto& chain) { return chain.size() > 4; });
    EXPECT_GT(deep, chains.size() / 2);
}

}  // namespace
}  // namespace selftest
