// SPDX-License-Identifier: GPL-2.0-or-later
// The module's memory behaves like a cache.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <list>

#include "harness/library.hpp"
#include "harness/module.hpp"
#include "harness/mount.hpp"
#include "harness/own_table.hpp"
#include "harness/stalling_fs.hpp"

namespace selftest {
namespace {

class Memory : public ModuleTest {
protected:
    static void map_and_exit(const std::string& path, uid_t user = 0) {
        in_child([&] {
            become_user(user);
            const Mapping mapping(path);
            if (user == 0) {
                settle_module();
            }
            EXPECT_TRUE(user != 0 || has_table(path)) << path;
        });
    }

    // Those whose paths begin so.
    static std::ptrdiff_t tables_of(const std::string& prefix) {
        return std::ranges::count_if(module_files(), [&](const sframe_file_info& file) {
            return file.table_bytes != 0 && std::string_view(file.path).starts_with(prefix);
        });
    }

    static void expect_tables(const std::string& prefix, int count) {
        EXPECT_TRUE(eventually([&] { return tables_of(prefix) == count; })) << tables_of(prefix);
    }

    const std::string library = read_file(subject("v1/hop.so"));
    const TempDir directory;
};

TEST_F(Memory, DefaultLimitsScaleWithRam) {
    reload_module();
    const std::uint64_t ram = kib_field("/proc/meminfo", "MemTotal");
    const std::uint64_t total = std::min<std::uint64_t>(ram / 8, 2UL << 30);
    EXPECT_EQ(module_status().max_total_bytes, total);
    EXPECT_EQ(module_status().max_user_bytes, total / 4);
}

TEST_F(Memory, EarlierVersionsOfAFileGo) {
    const std::string path = write_aged(directory / "touched.so", library);
    for (int round = 0; round < 20; round++) {
        check(utimensat(AT_FDCWD, path.c_str(), nullptr, 0), "utimensat");
        if (round % 2 == 1) {
            let_files_age();
        }
        map_and_exit(path);
    }
    expect_tables(path, 1);
}

// This process lives on, and nothing tells the module that it has unmapped them.
TEST_F(Memory, TablesOfDeletedFilesGo) {
    constexpr int count = 14;
    std::list<Mapping> mappings;
    for (int i = 0; i < count; i++) {
        mappings.emplace_back(write_aged(directory / std::to_string(i), library));
    }
    const Library in_use(write_aged(directory / "in-use", library));
    for (int i = 0; i < count; i++) {
        check(unlink((directory / std::to_string(i)).c_str()), "unlink");
    }
    check(unlink((directory / "in-use").c_str()), "unlink");
    EXPECT_EQ(tables_of(directory.path()), count + 1);
    mappings.clear();
    expect_tables(directory.path(), 1);
    EXPECT_EQ(in_use.difference(), "");
}

TEST_F(Memory, MemfdKeepsItsTableUntilItIsClosed) {
    const std::string name = "/memfd:program";
    std::list<sframe::Fd> files;
    for (int i = 0; i < 5; i++) {
        files.push_back(memfd_with(read_file(subject("spin")), "program"));
        let_files_age();
        EXPECT_EQ(run({path_of_fd(files.back()), "0"}).status, 0);
    }
    EXPECT_EQ(tables_of(name), files.size());
    files.clear();
    EXPECT_TRUE(eventually([&] { return !module_file(name + " (deleted)"); }));
}

TEST_F(Memory, TablesOfAnUnmountedTmpfsGo) {
    const Mount tmpfs("tmpfs");
    map_and_exit(write_aged(tmpfs / "hop.so", library));
    check(umount(tmpfs.path().c_str()), "umount");
    expect_tables(tmpfs.path(), 0);
}

TEST_F(Memory, DroppingCachesFreesUnusedTablesOnly) {
    map_and_exit(write_aged(directory / "unused.so", library));
    const Library in_use(write_aged(directory / "in-use.so", library));
    EXPECT_TRUE(eventually([&] {
        drop_caches();
        return !module_file(directory / "unused.so");
    }));
    EXPECT_EQ(in_use.difference(), "");
}

TEST_F(Memory, BystanderGetsTheMemoryOfUnusedTables) {
    constexpr std::uint64_t held = 64 << 20;
    reload_module("max_total_bytes=" + std::to_string(2 * held));
    const StallingFs files(read_file(large_library(true)));
    drop_caches();
    const std::uint64_t available = kib_field("/proc/meminfo", "MemAvailable");
    for (int number = 0; module_status().bytes < held; number++) {
        map_and_exit(files.file(number));
    }
    in_child([&] {
        write_file("/proc/self/oom_score_adj", "1000");
        EXPECT_NE(mmap(nullptr, available - held / 4, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0),
                  MAP_FAILED);
    });
    EXPECT_LT(module_status().bytes, held * 3 / 4);
    unload_module();
}

// A hole costs nothing until it is mapped in, or read in the wrong way.
TEST_F(Memory, ReadingFillsNoHole) {
    const std::string content = read_file(large_library(true));
    const sframe::Fd file = memfd_with(content);
    const off_t page = getpagesize();
    check(fallocate(file.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, page, content.size()),
          "fallocate");
    map_once(path_of_fd(file));
    settle_module();
    struct stat status {};
    check(fstat(file.get(), &status), "fstat");
    EXPECT_EQ(status.st_blocks * S_BLKSIZE, page);
}

TEST_F(Memory, ManyWhoMapOneNewFileCompileItOnce) {
    constexpr std::uint64_t processes = 16;
    const std::string content = read_file(large_library(true));
    reload_module("max_user_bytes=" + std::to_string(5 * content.size()));
    map_and_exit(write_aged(directory / "other.so", library), nobody);
    const std::string path = write_aged(directory / "large.so", content);
    std::list<Child> children;
    for (std::uint64_t i = 0; i < processes; i++) {
        children.emplace_back([&] {
            become_user(nobody);
            map_once(path);
        });
    }
    for (Child& child : children) {
        EXPECT_EQ(child.wait(), 0);
    }
    settle_module();
    EXPECT_TRUE(has_table(path));
    EXPECT_TRUE(has_table(directory / "other.so"));
    EXPECT_EQ(module_status().over_limit, 0);
    unload_module();
}

TEST_F(Memory, SampledTaskHasALargeTableForItsFirstSample) {
    const std::string path = write_aged(directory / "large.so", read_file(large_library(true)));
    const Sampler profiler(tracepoint("syscalls/sys_enter_getpgid"));
    const Library library(path);
    EXPECT_TRUE(has_table(path));
    EXPECT_EQ(library.difference(), "");
}

// The first task is held up for good in the middle of reading the table.
TEST_F(Memory, NoTaskWaitsForAnotherUsersReading) {
    StallingFs files(read_file(large_library(true)));
    const sframe::Fd file(check(open(files.file(0).c_str(), O_RDONLY), "open"));
    // The headers, at both ends, are cached. The table is not.
    std::string part(64 << 10, '\0');
    const off_t size = lseek(file.get(), 0, SEEK_END);
    check(posix_fadvise(file.get(), 0, 0, POSIX_FADV_RANDOM), "fadvise");
    const auto map_as = [&](uid_t user, bool is_sampled) {
        std::optional<Sampler> profiler;
        if (is_sampled) {
            profiler.emplace(tracepoint("syscalls/sys_enter_getpgid"));
        }
        become_user(user);
        EXPECT_NE(mmap(nullptr, 1, PROT_EXEC, MAP_PRIVATE, file.get(), 0), MAP_FAILED);
    };
    for (const off_t offset : {off_t{0}, size - std::ssize(part),
                               off_t(layout_of(read_file(large_library(true))).sframe.offset)}) {
        check(pread(file.get(), part.data(), part.size(), offset), "pread");
    }
    files.stall(FUSE_READ);
    Child first([&] { map_as(nobody, true); });
    EXPECT_TRUE(eventually([&] { return !files.waiting().empty(); }));
    // A task that waits sleeps, and so gives up the CPU of its own accord.
    in_child([&] {
        rusage before{};
        rusage after{};
        getrusage(RUSAGE_THREAD, &before);
        map_as(nobody - 1, false);
        getrusage(RUSAGE_THREAD, &after);
        EXPECT_EQ(after.ru_nvcsw, before.ru_nvcsw);
    });
    files.resume();
    EXPECT_EQ(first.wait(), 0);
    settle_module();
}

TEST_F(Memory, NothingIsEvictedForWhatCannotFit) {
    const std::string path = large_library(true);
    reload_module();
    map_and_exit(write_aged(directory / "other.so", library), nobody);
    in_child([&] {
        check(setresuid(nobody, nobody, 0), "setresuid");
        const Mapping in_use(path);
        check(setresuid(0, 0, 0), "setresuid");
        settle_module();
        // The allocator rounds a table of this size up to a power of two.
        set_parameter("max_user_bytes",
                      std::bit_ceil(module_file(path).value().table_bytes) * 5 / 4);
        const std::string copy = write_aged(directory / "copy.so", read_file(path));
        // A worker would read it only when this process has gone, and has left room.
        const Sampler profiler(tracepoint("syscalls/sys_enter_getpgid"));
        become_user(nobody);
        map_once(copy);
    });
    settle_module();
    EXPECT_EQ(module_file(directory / "copy.so").value().error, SFRAME_ERR_USER_LIMIT);
    EXPECT_TRUE(has_table(directory / "other.so"));
    unload_module();
}

}  // namespace
}  // namespace selftest
