// SPDX-License-Identifier: GPL-2.0-or-later
// Code that differs from its file loses the file's rules, however it came to differ.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>

#include <algorithm>

#include "base/proc_maps.hpp"
#include "harness/daemon.hpp"
#include "harness/library.hpp"
#include "harness/mount.hpp"

namespace selftest {
namespace {

constexpr int as_code = PROT_READ | PROT_EXEC;

class Patched : public SframectlTest {
protected:
    void SetUp() override {
        SframectlTest::SetUp();
        if (!IsSkipped()) {
            daemon.emplace();
        }
    }

    static bool is_exact(Hop* function) {
        const Sampler sampler(tracepoint("syscalls/sys_enter_getppid"));
        const std::uint64_t before = module_status().exact_samples;
        function([](void*) { Oracle::trigger(); }, nullptr);
        return module_status().exact_samples != before;
    }

    // Whether the stack has each of hop's frames, at the addresses that they have in the library.
    bool has_all_frames(Hop* function) const {
        const auto chain_of = [](Hop* hop) {
            Sampler sampler(tracepoint("syscalls/sys_enter_getppid"));
            hop([](void*) { Oracle::trigger(); }, nullptr);
            return sampler.take_last();
        };
        return chain_of(function).size() == chain_of(other_library.hop()).size();
    }

    Hop* function(const char* name) const {
        return reinterpret_cast<Hop*>(library.base() + library.offset_of(name));
    }

    // The same instructions with a larger frame. Only hop_middle() changes.
    std::string patch() const {
        return {reinterpret_cast<const char*>(other_library.base() + middle),
                library.offset_of("hop") - middle};
    }

    // Some kernels let only a tracer write to read-only memory.
    void write_through_proc(std::uint64_t offset, std::string_view bytes) const {
        in_child([&] {
            check(ptrace(PTRACE_SEIZE, getppid(), nullptr, nullptr), "PTRACE_SEIZE");
            const std::string name = "/proc/" + std::to_string(getppid()) + "/mem";
            const sframe::Fd memory(check(open(name.c_str(), O_RDWR), "open"));
            check(pwrite(memory.get(), bytes.data(), bytes.size(), library.base() + offset),
                  "pwrite");
        });
    }

    void protect(int protection) const {
        check(
            mprotect(reinterpret_cast<void*>((library.base() + middle) & -page), page, protection),
            "mprotect");
    }

    void write_through_mprotect(std::string_view bytes, int protection) const {
        protect(PROT_READ | PROT_WRITE);
        char* code = reinterpret_cast<char*>(library.base() + middle);
        bytes.copy(code, bytes.size());
        __builtin___clear_cache(code, code + bytes.size());
        protect(protection);
    }

    static void map_over(char* place, std::size_t size, const std::string& name) {
        const sframe::Fd file(check(open(subject(name).c_str(), O_RDONLY), "open"));
        ASSERT_EQ(mmap(place, size, as_code, MAP_PRIVATE | MAP_FIXED, file.get(), 0), place);
    }

    static std::string written(const std::string& path, const std::string& original) {
        write_file(path, read_file(subject(original)));
        return path;
    }

    const std::uint64_t page = getpagesize();
    const TempDir directory;
    const std::string path = subject("v1/hop.so");
    const Library library{path};
    const Library other_library{subject("hop-large.so")};
    const std::uint64_t middle = library.offset_of("hop_middle");
    std::optional<Daemon> daemon;
};

TEST_F(Patched, ThroughMprotectAtOnceAndThenOnlyItsFunction) {
    ASSERT_TRUE(is_exact(library.hop()));
    daemon->freeze();
    write_through_mprotect(patch(), as_code);
    EXPECT_FALSE(is_exact(library.hop()));
    daemon->thaw();
    EXPECT_TRUE(eventually([&] { return is_exact(function("hop_inner")); }));
    EXPECT_FALSE(is_exact(library.hop()));

    daemon.reset();
    read_all_processes_again();
    in_child([&] {
        EXPECT_TRUE(is_exact(function("hop_inner")));
        EXPECT_FALSE(is_exact(library.hop()));
    });
}

TEST_F(Patched, CodeThatIsPutBackGetsItsRulesBackUnlessItStaysWritable) {
    const std::string original(reinterpret_cast<const char*>(library.base() + middle),
                               patch().size());
    write_through_mprotect(original, as_code | PROT_WRITE);
    sample_until_looked_at(library);
    EXPECT_FALSE(is_exact(library.hop()));
    protect(as_code);
    EXPECT_TRUE(eventually([&] { return is_exact(library.hop()); }));
}

TEST_F(Patched, ThroughProcMem) {
    write_through_proc(middle, patch());
    EXPECT_TRUE(eventually([&] { return !is_exact(library.hop()); }));
    EXPECT_TRUE(is_exact(function("hop_inner")));
}

TEST_F(Patched, AProbeCostsNoStack) {
    const Sampler probe(uprobe(path, middle, false));
    sample_until_looked_at(library);
    const sframe_status before = module_status();
    EXPECT_TRUE(is_exact(library.hop()));
    const sframe_status after = module_status();
    EXPECT_EQ(after.samples - before.samples, after.exact_samples - before.exact_samples);
}

#ifdef __x86_64__
// Newer kernels turn a probe on one of these no-ops into a call to a page of their own.
TEST_F(Patched, NorDoesOneThatIsOptimised) {
    in_child([&] {
        const std::string file = subject("hop-nops.so");
        const Library probed(file);
        const Sampler short_nop(uprobe(file, probed.offset_of("short_nop"), false));
        std::optional<Sampler> long_nop;
        try {
            long_nop.emplace(uprobe(file, probed.offset_of("long_nop"), false));
        } catch (const std::system_error& error) {
            std::printf("# older kernels cannot probe the long one: %s\n", error.what());
        }
        sample_until_looked_at(probed);
        EXPECT_TRUE(is_exact(probed.hop()));

        const std::vector<sframe::Vma> vmas = sframe::vmas_of(getpid());
        const auto trampoline = std::ranges::find(vmas, "[uprobes-trampoline]", &sframe::Vma::path);
        if (trampoline == vmas.end()) {
            return;
        }
        Sampler timer(cpu_clock(200'000));
        int inside = 0;
        EXPECT_TRUE(eventually([&] {
            for (int call = 0; call < 100; call++) {
                probed.hop()([](void*) {}, nullptr);
            }
            for (const Chain& chain : timer.take()) {
                if (chain.front() - trampoline->start < page) {
                    inside++;
                    EXPECT_LT(chain.at(3) - probed.base() - probed.offset_of("hop"), 64)
                        << describe(chain);
                }
            }
            return inside >= 50;
        }));
    });
}
#endif

TEST_F(Patched, AnOverwrittenFileGetsANewTable) {
    const std::string file = written(directory / "hop.so", "v1/hop.so");
    const Mapping mapping(file);
    auto* hop = reinterpret_cast<Hop*>(mapping.address() + library.offset_of("hop"));
    settle_module();
    ASSERT_TRUE(is_exact(hop) && has_all_frames(hop));
    const std::string bytes = read_file(subject("hop-large.so"));
    const sframe::Fd writer(check(open(file.c_str(), O_WRONLY), "open"));
    check(write(writer.get(), bytes.data(), bytes.size()), "write");
    EXPECT_TRUE(eventually([&] { return is_exact(hop) && has_all_frames(hop); }));
}

// To read a page first makes it writable with no fault, and so with no new time.
TEST_F(Patched, SoDoesALibraryOnTmpfsThatIsEditedThroughMmap) {
    const Mount tmpfs("tmpfs");
    const std::string file = written(tmpfs / "hop.so", "v1/hop.so");
    map_once(file);
    settle_module();
    const std::string bytes = read_file(subject("hop-large.so"));
    {
        const sframe::Fd writer(check(open(file.c_str(), O_RDWR), "open"));
        void* shared = mmap(nullptr, bytes.size(), PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_POPULATE, writer.get(), 0);
        ASSERT_NE(shared, MAP_FAILED);
        bytes.copy(static_cast<char*>(shared), bytes.size());
        munmap(shared, bytes.size());
    }
    const std::uint64_t id = module_file(file).value().id;
    const Mapping mapping(file);
    ASSERT_EQ(module_file(file).value().id, id) << "the edit has left a trace";
    auto* hop = reinterpret_cast<Hop*>(mapping.address() + library.offset_of("hop"));
    EXPECT_TRUE(eventually([&] { return is_exact(hop) && has_all_frames(hop); }));
}

TEST_F(Patched, AMappingThatGrowsOverAnotherFilesPlaceGetsItsOwnRules) {
    const std::size_t size = read_file(subject("hop-large.so")).size();
    char* const place = reserve_addresses(size);
    map_over(place, size, "v1/hop.so");
    map_over(place, page, "hop-large.so");
    settle_module();
    check(munmap(place + page, size - page), "munmap");
    ASSERT_EQ(mremap(place, page, size, 0), place);
    auto* hop = reinterpret_cast<Hop*>(place + library.offset_of("hop"));
    EXPECT_TRUE(eventually([&] { return is_exact(hop) && has_all_frames(hop); }));
    munmap(place, size);
}

TEST_F(Patched, AnonymousCodeThatGrowsThereGetsNone) {
    const std::string bytes = read_file(subject("v1/hop.so"));
    char* const place = reserve_addresses(bytes.size());
    map_over(place, bytes.size(), "v1/hop.so");
    settle_module();
    ASSERT_EQ(
        mmap(place, page, as_code | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
        place);
    check(munmap(place + page, bytes.size() - page), "munmap");
    ASSERT_EQ(mremap(place, page, bytes.size(), 0), place);
    bytes.copy(place, bytes.size());
    __builtin___clear_cache(place, place + bytes.size());
    auto* hop = reinterpret_cast<Hop*>(place + library.offset_of("hop"));
    EXPECT_TRUE(eventually([&] { return !is_exact(hop); }));
    munmap(place, bytes.size());
}

}  // namespace
}  // namespace selftest
