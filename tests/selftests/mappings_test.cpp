// SPDX-License-Identifier: GPL-2.0-or-later
// Stacks stay right while files and address spaces change.
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <list>
#include <span>
#include <thread>

#include "harness/library.hpp"
#include "harness/module.hpp"
#include "harness/mount.hpp"
#include "harness/own_table.hpp"
#include "harness/stalling_fs.hpp"

namespace selftest {
namespace {

constexpr std::size_t page_bytes = 4096;

class Mappings : public ModuleTest {
protected:
    // The same code at the same offsets, with different frames.
    const std::string small_frames = subject("v1/hop.so");
    const std::string large_frames = subject("hop-large.so");
    TempDir directory;
};

TEST_F(Mappings, AnotherLibraryAtTheSameAddress) {
    std::uint64_t base = 0;
    for (const std::string& path : {small_frames, small_frames, large_frames, small_frames}) {
        const Library library(path);
        EXPECT_EQ(library.difference(), "") << path;
        // The first round also loads libgcc, after which addresses repeat.
        if (path == large_frames) {
            EXPECT_EQ(library.base(), base);
        }
        base = library.base();
    }
}

TEST_F(Mappings, FileDeletedWhileMapped) {
    const std::string path = directory / "deleted.so";
    write_file(path, read_file(small_frames));
    const Library library(path);
    check(unlink(path.c_str()), path);
    EXPECT_EQ(library.difference(), "");
    reload_module();
    EXPECT_EQ(library.difference(), "");
}

// Unlinking changes a file's ctime. Were it taken for a new file, a supplied table would be lost.
TEST_F(Mappings, DeletedFileKeepsItsTableWhenAllIsReadAgain) {
    const std::string path = directory / "upgraded.so";
    write_file(path, read_file(small_frames));
    let_files_age();
    const Library library(path);
    check(unlink(path.c_str()), path);
    read_all_processes_again();
    EXPECT_TRUE(module_file(path));
    EXPECT_FALSE(module_file(path + " (deleted)"));
    EXPECT_EQ(library.difference(), "");
}

TEST_F(Mappings, FileRewrittenInPlace) {
    const std::string path = directory / "rewritten.so";
    const std::array contents{read_file(small_frames), read_file(large_frames)};
    for (int round = 0; round < 20; round++) {
        write_file(path, contents.at(round % 2));
        EXPECT_EQ(Library(path).difference(), "") << round;
    }
}

// An emulated machine is too slow to rewrite within a tick. This changes no time at all.
TEST_F(Mappings, FileRewrittenWithoutAChangeOfTime) {
    const std::array contents{read_file(small_frames), read_file(large_frames)};
    ASSERT_EQ(contents[0].substr(0, 1024), contents[1].substr(0, 1024));
    ASSERT_EQ(contents[0].size(), contents[1].size());
    const sframe::Fd file = memfd_with(contents[0]);
    const std::size_t size = contents[0].size();
    void* writable = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
    ASSERT_NE(writable, MAP_FAILED);
    for (int round = 0; round < 4; round++) {
        contents.at(round % 2).copy(static_cast<char*>(writable), size);
        let_files_age();
        EXPECT_EQ(Library(path_of_fd(file)).difference(), "") << round;
    }
    munmap(writable, size);
}

// Nothing maps it writable by the time that it runs, so only its first kilobyte tells.
TEST_F(Mappings, SettledFileRewrittenWithoutAChangeOfTime) {
    std::array contents{read_file(small_frames), read_file(large_frames)};
    contents[1][offsetof(Elf64_Ehdr, e_entry)] ^= 1;  // unused, and in place of another build id
    const sframe::Fd file = memfd_with(contents[0]);
    const std::size_t size = contents[0].size();
    for (int round = 0; round < 4; round++) {
        // tmpfs changes the times at a write fault, and a page that is there already has none.
        void* writable =
            mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file.get(), 0);
        ASSERT_NE(writable, MAP_FAILED);
        contents.at(round % 2).copy(static_cast<char*>(writable), size);
        munmap(writable, size);
        let_files_age();
        EXPECT_EQ(Library(path_of_fd(file)).difference(), "") << round;
    }
}

// With the clock set back to before the file's ctime, a write could leave that as it is.
TEST_F(Mappings, FileRewrittenWithinOneTick) {
    const std::array contents{read_file(small_frames), read_file(large_frames)};
    const sframe::Fd file = memfd_with(contents[0]);
    const std::size_t size = contents[0].size();
    struct stat status {};
    check(fstat(file.get(), &status), "fstat");
    timespec now{};
    clock_gettime(CLOCK_REALTIME, &now);
    const timespec earlier{status.st_ctim.tv_sec - 1, 0};
    check(clock_settime(CLOCK_REALTIME, &earlier), "clock_settime");
    map_once(path_of_fd(file));

    // This stands in for that write, since it changes no time.
    void* writable =
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file.get(), 0);
    ASSERT_NE(writable, MAP_FAILED);
    contents[1].copy(static_cast<char*>(writable), size);
    munmap(writable, size);
    check(clock_settime(CLOCK_REALTIME, &now), "clock_settime");
    EXPECT_EQ(Library(path_of_fd(file)).difference(), "");
}

TEST_F(Mappings, SettledFileIsReadOnce) {
    map_once(small_frames);
    const std::uint64_t files = module_status().files;
    map_once(small_frames);
    EXPECT_EQ(module_status().files, files);
}

TEST_F(Mappings, Memfd) {
    const sframe::Fd file = memfd_with(read_file(small_frames));
    EXPECT_EQ(Library(path_of_fd(file)).difference(), "");
}

TEST_F(Mappings, OverlayfsBeforeAndAfterCopyUp) {
    for (const char* name : {"lower", "upper", "work"}) {
        check(mkdir((directory / name).c_str(), ACCESSPERMS), name);
    }
    write_file(directory / "lower/hop.so", read_file(small_frames));
    let_files_age();
    const Mount overlay("overlay", "lowerdir=" + directory / "lower" + ",upperdir=" +
                                       directory / "upper" + ",workdir=" + directory / "work");
    EXPECT_EQ(Library(overlay / "hop.so").difference(), "");
    EXPECT_TRUE(module_file(overlay / "hop.so"));
    write_file(overlay / "hop.so", read_file(large_frames));
    EXPECT_EQ(Library(overlay / "hop.so").difference(), "");
}

// The two files have the same device and inode numbers, size, times and first kilobyte.
TEST_F(Mappings, FuseMountCannotPoseAsALaterOne) {
    const auto device_that_serves = [](const std::string& path) {
        const StallingFs file_system(read_file(path));
        EXPECT_EQ(Library(file_system.file(1)).difference(), "") << path;
        struct stat status {};
        check(stat(file_system.file(1).c_str(), &status), "stat");
        return status.st_dev;
    };
    EXPECT_TRUE(eventually(
        [&] { return device_that_serves(small_frames) == device_that_serves(large_frames); }));
}

TEST_F(Mappings, TextSplitByMprotect) {
    const Library library(subject("hop-paged.so"));
    auto* middle = reinterpret_cast<void*>(library.base() + library.offset_of("hop_middle"));
    check(mprotect(middle, page_bytes, PROT_READ | PROT_WRITE | PROT_EXEC), "mprotect");
    EXPECT_NE(library.difference(), "") << "writable code can change unseen";
    check(mprotect(middle, page_bytes, PROT_READ | PROT_EXEC), "mprotect");
    EXPECT_EQ(library.difference(), "");

    check(mprotect(middle, page_bytes, PROT_READ), "mprotect");
    reload_module();
    check(mprotect(middle, page_bytes, PROT_READ | PROT_EXEC), "mprotect");
    EXPECT_EQ(library.difference(), "");
}

TEST_F(Mappings, TextMovedByMremap) {
    const Library library(small_frames);
    Mapping mapping(small_frames);
    mapping.move_elsewhere();
    EXPECT_EQ(library.difference_in_copy(mapping.address()), "");
}

TEST_F(Mappings, SeveralExecutableSegments) {
    const std::string path = subject("hop-far.so");
    ASSERT_GE(layout_of(read_file(path)).code.num_segments, 2);
    EXPECT_EQ(Library(path).difference(), "");
}

TEST_F(Mappings, CodeInTheFirstPage) {
    EXPECT_EQ(Library(subject("hop-packed.so")).difference(), "");
}

TEST_F(Mappings, ManyLibrariesThatComeAndGo) {
    std::vector<std::unique_ptr<Library>> libraries;
    for (int i = 0; i < 70; i++) {
        const std::string path = directory / (std::to_string(i) + ".so");
        write_file(path, read_file(i % 2 ? small_frames : large_frames));
        libraries.push_back(std::make_unique<Library>(path));
    }
    // Other frames at old addresses.
    for (int i = 0; i < 70; i += 9) {
        const std::string path = directory / (std::to_string(i) + ".so");
        libraries[i].reset();
        write_file(path, read_file(i % 2 ? large_frames : small_frames));
        libraries[i] = std::make_unique<Library>(path);
    }
    for (int pass = 0; pass < 2; pass++) {
        for (const auto& library : libraries) {
            EXPECT_EQ(library->difference(), "");
        }
        reload_module();
    }
}

// A fork shares its parent's list.
TEST_F(Mappings, OldMappingsChangeInTheParentAlone) {
    // This loads libgcc, which would otherwise take the address that is to be reused.
    ASSERT_EQ(Library(small_frames).difference(), "");
    const Library paged(subject("hop-paged.so"));
    std::optional<Library> replaced(subject("hop-tight.so"));
    const std::uint64_t base = replaced->base();
    const std::vector<std::string> paths(150, subject("hop-packed.so"));
    const std::list<Mapping> later(paths.begin(), paths.end());
    const Library newest(subject("hop-far.so"));

    const auto expect_right_stacks = [&] {
        EXPECT_EQ(paged.difference(), "");
        EXPECT_EQ(replaced->difference(), "");
        EXPECT_EQ(newest.difference(), "");
    };
    Child child([&] {
        raise(SIGSTOP);
        expect_right_stacks();
    });
    child.wait_until_stopped();

    replaced.emplace(subject("hop-tight-large.so"));
    EXPECT_EQ(replaced->base(), base);
    expect_right_stacks();
    auto* middle = reinterpret_cast<void*>(paged.base() + paged.offset_of("hop_middle"));
    check(mprotect(middle, page_bytes, PROT_READ | PROT_WRITE | PROT_EXEC), "mprotect");
    check(mprotect(middle, page_bytes, PROT_READ | PROT_EXEC), "mprotect");
    expect_right_stacks();
    EXPECT_EQ(child.stop(SIGCONT), 0);
}

TEST_F(Mappings, ThreadsThatOpenLibrariesAtOnce) {
    const auto open_often = [](const std::string& path) {
        for (int round = 0; round < 20; round++) {
            map_once(path);
            EXPECT_EQ(Library(path).difference(), "");
        }
    };
    const std::jthread other(open_often, small_frames);
    open_often(large_frames);
}

TEST_F(Mappings, ProcessThatRanBeforeInsmod) {
    for (const char* shape : {"after_stop", "after_main_exits"}) {
        unload_module();
        Child child({subject("v1/shapes"), shape});
        child.wait_until_stopped();
        load_module();
        EXPECT_EQ(child.stop(SIGCONT), 0) << shape;
    }
}

TEST_F(Mappings, ProcessWithThousandsOfJitMappingsBeforeInsmod) {
    constexpr int count = 8300;
    const Library library(small_frames);
    unload_module();
    Child child([&] {
        const sframe::Fd file = memfd_with(std::string(page_bytes, 0));
        for (int i = 0; i < count; i++) {
            ASSERT_NE(mmap(nullptr, 1, PROT_EXEC, MAP_SHARED, file.get(), 0), MAP_FAILED);
        }
        raise(SIGSTOP);
        EXPECT_EQ(library.difference(), "");
    });
    child.wait_until_stopped();
    load_module();
    settle_module();
    EXPECT_EQ(module_status().lost_updates, 0);
    EXPECT_EQ(child.stop(SIGCONT), 0);
}

// An executable segment that is empty moves the kernel's idea of where the program's code begins.
TEST_F(Mappings, EmptyExecutableSegmentBeforeInsmod) {
    std::string content = read_file(subject("v1/shapes"));
    Elf64_Ehdr header{};
    content.copy(reinterpret_cast<char*>(&header), sizeof(header));
    const std::span segments(reinterpret_cast<Elf64_Phdr*>(&content[header.e_phoff]),
                             header.e_phnum);
    // It takes the place of a note, and comes before the other loaded segments.
    const auto note = std::ranges::find(segments, PT_NOTE, &Elf64_Phdr::p_type);
    const auto first_load = std::ranges::find(segments, PT_LOAD, &Elf64_Phdr::p_type);
    std::rotate(first_load, note, note + 1);
    *first_load = {PT_LOAD, PF_R | PF_X, 0, 0, 0, 0, 0, page_bytes};
    const std::string program = write_aged(directory / "program", content);
    unload_module();
    Child child({program, "after_stop"});
    child.wait_until_stopped();
    load_module();
    EXPECT_EQ(child.stop(SIGCONT), 0);
}

TEST_F(Mappings, ExecFromAThread) {
    const std::string program = subject("v1/shapes");
    in_child([&] {
        std::thread([&] { execl(program.c_str(), program.c_str(), "deep", nullptr); }).join();
        ADD_FAILURE() << "exec failed";
    });
}

}  // namespace
}  // namespace selftest
