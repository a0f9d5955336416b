// SPDX-License-Identifier: GPL-2.0-or-later
#include <elf.h>
#include <gmock/gmock.h>
#include <sys/mman.h>

#include <cstring>
#include <list>

#include "harness/library.hpp"
#include "harness/module.hpp"
#include "harness/own_table.hpp"
#include "support/process.hpp"
#include "support/shared_rows.hpp"

namespace selftest {
namespace {

using testing::HasSubstr;

constexpr std::uint64_t small_limit = 32 << 10;
constexpr int num_files = 60;

// Each test unloads the module, so that the next has new counters and default limits.
class Limits : public ModuleTest {
protected:
    void SetUp() override {
        ModuleTest::SetUp();
        if (IsSkipped()) {
            return;
        }
        if (std::exchange(is_first, false)) {
            reload_module();
        }
        for (int i = 0; i < num_files; i++) {
            files.push_back(directory / (std::to_string(i) + ".so"));
            write_file(files.back(), library);
        }
        let_files_age();
    }

    void TearDown() override {
        if (!IsSkipped()) {
            unload_module();
        }
    }

    static inline bool is_first = true;
    const std::string library = read_file(subject("v1/hop.so"));
    TempDir directory;
    std::vector<std::string> files;
};

TEST_F(Limits, FileLimitRefusesCountsAndShows) {
    reload_module("max_file_bytes=64");
    map_once(files[0]);
    EXPECT_EQ(module_file(files[0]).value().error, SFRAME_ERR_TOO_LARGE);
    EXPECT_GE(module_status().over_limit, 1);
    const std::string status = run({"sframectl", "status"}).output;
    EXPECT_THAT(status, testing::ContainsRegex(files[0] + ".*too-large"));

    set_parameter("max_file_bytes", SFRAME_DEFAULT_FILE_BYTES);
    EXPECT_EQ(Library(files[0]).difference(), "");
}

// Were it allocated first, the reason would be the total limit or a lack of memory.
TEST_F(Limits, HugeTableIsRefusedBeforeAllocating) {
    constexpr std::uint32_t claimed = 3U << 30;
    std::string content = library;
    const sframe_layout layout = layout_of(content);
    const std::uint64_t segment_size = claimed + content.size();
    std::memcpy(&content[layout.sframe_header_offset + offsetof(Elf64_Phdr, p_filesz)],
                &segment_size, sizeof(segment_size));
    std::memcpy(&content[layout.sframe.offset + offsetof(sframe_header, fre_len)], &claimed,
                sizeof(claimed));
    write_file(files[0], content);
    check(truncate(files[0].c_str(), 2 * segment_size), "truncate");

    map_once(files[0]);
    settle_module();
    EXPECT_EQ(module_file(files[0]).value().error, SFRAME_ERR_TOO_LARGE);
}

TEST_F(Limits, RowsThatManyFunctionsShareAreReadOnce) {
    constexpr std::uint32_t count = 10'000;
    constexpr std::uint64_t file_bytes = 2ULL * count * count;
    const std::vector<std::uint8_t> table = sframe::test::with_shared_rows(count);
    struct {
        Elf64_Ehdr elf;
        Elf64_Phdr code;
        Elf64_Phdr table;
    } head{};
    library.copy(reinterpret_cast<char*>(&head.elf), sizeof(head.elf));
    head.elf.e_phnum = 2;
    head.code = {PT_LOAD, PF_X, 0, 0, 0, file_bytes, 0, 0};
    head.table = {SFRAME_SEGMENT_TYPE,
                  PF_R,
                  sizeof(head),
                  sframe::test::RawTable::address,
                  0,
                  table.size(),
                  0,
                  0};
    write_file(files[0], std::string(reinterpret_cast<char*>(&head), sizeof(head)) +
                             std::string(table.begin(), table.end()));
    check(truncate(files[0].c_str(), file_bytes), "truncate");

    map_once(files[0]);
    settle_module();
    const sframe_file_info file = module_file(files[0]).value();
    EXPECT_EQ(file.rows, count);
    EXPECT_EQ(file.bad_functions, count - 1);
    EXPECT_LT(file.table_bytes, table.size());
}

TEST_F(Limits, UserAtTheLimitHarmsNobodyElse) {
    map_once(files[0]);
    set_parameter("max_user_bytes", small_limit);
    const std::uint64_t bytes_before = module_status().bytes;
    const Child user([&] {
        become_user(nobody);
        const std::list<Mapping> mappings(files.begin() + 1, files.end());
        raise(SIGSTOP);
    });
    user.wait_until_stopped();

    EXPECT_GT(module_status().over_limit, 0);
    EXPECT_LE(module_status().bytes, bytes_before + small_limit);
    EXPECT_THAT(run({"sframectl", "status"}).output,
                testing::ContainsRegex(" [1-9][0-9]* refused by a limit"));
    EXPECT_TRUE(has_table(files[0]));
    EXPECT_TRUE(has_table(files[1]));
    const auto refused = std::ranges::find_if_not(files, has_table);
    ASSERT_NE(refused, files.end());
    EXPECT_EQ(Library(*refused).difference(), "");
}

TEST_F(Limits, UserEvictsOnlyTheirOwnUnusedTables) {
    const auto map_as = [&](uid_t user, int first, int end) {
        in_child([&] {
            become_user(user);
            std::for_each(files.begin() + first, files.begin() + end, map_once);
        });
    };
    set_parameter("max_user_bytes", small_limit);
    map_as(0, 0, 1);
    map_as(nobody - 1, 1, 2);
    map_as(nobody + 1, 2, 3);
    map_as(nobody, 3, num_files);
    for (int i = 0; i < 3; i++) {
        EXPECT_TRUE(has_table(files[i])) << i;
    }
    EXPECT_FALSE(module_file(files[3]));
    EXPECT_TRUE(has_table(files[num_files - 2]));
    EXPECT_TRUE(has_table(files.back()));
}

TEST_F(Limits, MappingsOfAKnownFileCountAgainstNoLimit) {
    const Library library(files[0]);
    ASSERT_EQ(library.difference(), "");
    set_parameter("max_total_bytes", 0);
    const std::vector<std::string> paths(num_files, files[0]);
    const std::list<Mapping> mappings(paths.begin(), paths.end());
    EXPECT_EQ(module_status().over_limit, 0);
    EXPECT_EQ(library.difference_in_copy(mappings.back().address()), "");
}

TEST_F(Limits, TotalLimitEvictsTheLeastRecentlyUsed) {
    const Library in_use(files[0]);
    ASSERT_EQ(in_use.difference(), "");
    const std::uint64_t limit = module_status().bytes + small_limit;
    set_parameter("max_total_bytes", limit);
    map_once(files[1]);
    const std::uint64_t favourite = module_file(files[1]).value().id;
    for (int i = 2; i < num_files; i++) {
        map_once(files[i]);
        map_once(files[1]);
        ASSERT_LE(module_status().bytes, limit);
    }
    EXPECT_GT(module_status().evictions, 0);
    EXPECT_EQ(module_file(files[1]).value().id, favourite);
    EXPECT_FALSE(module_file(files[2]));
    EXPECT_TRUE(has_table(files.back()));
    EXPECT_EQ(in_use.difference(), "");
    EXPECT_EQ(Library(files[2]).difference(), "");
}

// munmap has no hook, and here no later code takes the address either.
TEST_F(Limits, UnmappedFileCanBeEvictedInTheEnd) {
    const Mapping gone(files[0]);
    ASSERT_EQ(mmap(gone.address(), library.size(), PROT_NONE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
              gone.address());
    const std::vector<std::string> paths(100, files[1]);
    const std::list<Mapping> later(paths.begin(), paths.end());
    ASSERT_TRUE(has_table(files[0]));

    // No new file fits now, so the next one evicts all that it can.
    set_parameter("max_total_bytes", library.size());
    map_once(files[2]);
    EXPECT_FALSE(module_file(files[0]));
    EXPECT_TRUE(has_table(files[1]));
}

TEST_F(Limits, CodeThatCannotBeListedGetsNoOtherFilesTable) {
    const std::string other =
        write_aged(directory / "other.so", read_file(subject("hop-large.so")));
    const Library first(files[0]);
    ASSERT_EQ(first.difference(), "");
    const Mapping copy(files[0]);
    ASSERT_EQ(first.difference_in_copy(copy.address()), "");
    set_parameter("max_total_bytes", 0);
    const Mapping second(other, copy.address());
    const sframe_status before = module_status();
    EXPECT_GT(before.lost_updates, 0);
    const Sampler sampler(tracepoint("syscalls/sys_enter_getppid"));
    auto* hop = reinterpret_cast<Hop*>(second.address() + first.offset_of("hop"));
    hop([](void*) { Oracle::trigger(); }, nullptr);
    EXPECT_GT(module_status().samples, before.samples);
    EXPECT_EQ(module_status().table_frames, before.table_frames);
}

TEST_F(Limits, LogIsRateLimitedAndNamesNoFile) {
    set_parameter("max_file_bytes", 1);
    take_kernel_log();
    std::ranges::for_each(files, map_once);
    const std::string log = take_kernel_log();
    EXPECT_GE(module_status().over_limit, num_files);
    EXPECT_THAT(log, HasSubstr("a table was refused"));
    EXPECT_LT(std::ranges::count(log, '\n'), num_files / 2);
    EXPECT_THAT(log, testing::Not(HasSubstr(directory.path())));
}

}  // namespace
}  // namespace selftest
