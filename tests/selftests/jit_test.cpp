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
    EXPECT_EQ(program->blames[SFRAME_BLAME_GENERATED].cut, 1);
    EXPECT_EQ(program->blames[SFRAME_BLAME_NO_TABLE].cut, 0);
}

TEST_F(Jit, CodeInPlaceOfAFilesInheritsNoRules) {
    const Library library(subject("v1/hop.so"));
    ASSERT_EQ(library.difference(), "");
    auto* text = reinterpret_cast<char*>(library.base() + library.offset_of("hop") / page * page);
    mremap(compile({text, page}), page, page, MREMAP_MAYMOVE | MREMAP_FIXED, text);
    const sframe_status before = module_status();
    const Sampler sampler(tracepoint("syscalls/sys_enter_getppid"));
    library.hop()([](void*) { Oracle::trigger(); }, nullptr);
    EXPECT_GT(module_status().fp_frames, before.fp_frames);
    EXPECT_FALSE(stand_in_at(text));
}

}  // namespace
}  // namespace selftest
