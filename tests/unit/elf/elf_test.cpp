// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <filesystem>
#include <random>

#include <gmock/gmock.h>

#include "base/output.hpp"
#include "elf/archive.hpp"
#include "elf/dynamic.hpp"
#include "elf/symbols.hpp"
#include "elf/window.hpp"

namespace sframe {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

std::string fixture(const std::string& name) {
    return SFRAME_ROOT "/tests/fixtures/bin/" + name;
}

std::string contents(const std::string& path) {
    return std::string(as_text(File::open(path).bytes()));
}

template <typename Action>
std::string error_of(Action action) {
    try {
        action();
    } catch (const FileError& error) {
        return error.what();
    }
    return "no error";
}

class Files : public testing::Test {
protected:
    void SetUp() override { ASSERT_TRUE(mkdtemp(directory.data())); }
    void TearDown() override { fs::remove_all(directory); }
    std::string path(const std::string& name) const { return directory + "/" + name; }

    std::string directory = testing::TempDir() + "elf-XXXXXX";
};

TEST_F(Files, OnlyRegularFilesOpen) {
    ASSERT_EQ(mkfifo(path("fifo").c_str(), S_IRWXU), 0);
    EXPECT_THAT(error_of([&] { File::open(path("fifo")); }), HasSubstr("fifo: is a FIFO"));
    EXPECT_THAT(error_of([&] { File::open(path("none")); }), HasSubstr("No such file"));
    EXPECT_THAT(error_of([&] { File::open(directory); }), HasSubstr("is a directory"));
    EXPECT_THAT(error_of([&] { File::open("/dev/zero"); }), HasSubstr("is a device"));
}

TEST(Window, ShowsTheSameBytesWhereverItMoves) {
    const ElfFile on_disk = ElfFile::open("/proc/self/exe");
    const ElfFile whole(File::from_bytes(File::open("/proc/self/exe").bytes(), "in memory"));
    const Segment& code = *whole.load_segment_at(whole.entry());
    const Range segment{code.address, code.address + code.file_size};
    ASSERT_GT(segment.size(), 256 * 1024) << "too small to move the window";

    for (const ElfFile* elf : {&whole, &on_disk}) {
        Window window(*elf, {segment.start, UINT64_MAX});
        ASSERT_EQ(window.range().end, segment.end);
        std::mt19937 random(1);
        for (int round = 0; round < 500; round++) {
            const std::uint64_t start = segment.start + random() % (segment.size() + 1);
            const std::uint64_t size =
                std::min<std::uint64_t>(segment.end - start, random() >> (random() % 32));
            const Region seen = window.view({start, start + size});
            ASSERT_EQ(seen.address, start);
            ASSERT_TRUE(std::ranges::equal(seen.bytes, whole.bytes_at(start, size)));
        }
    }
}

TEST_F(Files, AFailingReadIsAnError) {
    write_file(path("file"), "content");
    const File file = File::from_fd(Fd(open(path("file").c_str(), O_WRONLY)), "name");
    EXPECT_THAT(error_of([&] { file.bytes(); }), HasSubstr("name: cannot read: "));
}

TEST_F(Files, AFileThatShrinksIsAnError) {
    write_file(path("file"), std::string(100000, 'x'));
    const File file = File::open(path("file"));
    const Bytes start = file.read(0, 2);
    fs::resize_file(path("file"), 0);
    EXPECT_EQ(as_text(start), "xx");
    EXPECT_THAT(error_of([&] { file.bytes(); }), HasSubstr("shrank"));
    EXPECT_THAT(error_of([&] { file.read(2, UINT64_MAX); }), HasSubstr("is truncated"));
}

TEST_F(Files, WritingKeepsLinksAndPermissions) {
    write_file(path("target"), "old");
    fs::permissions(path("target"), fs::perms::owner_all);
    fs::create_symlink("target", path("link"));
    write_file(path("link"), "new");
    EXPECT_TRUE(fs::is_symlink(path("link")));
    EXPECT_EQ(contents(path("target")), "new");
    EXPECT_EQ(fs::status(path("target")).permissions(), fs::perms::owner_all);
}

TEST_F(Files, AFailedWriteChangesNothing) {
    write_file(path("file"), "old");
    rlimit original{};
    getrlimit(RLIMIT_FSIZE, &original);
    const rlimit tiny{4, original.rlim_max};
    std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &tiny);
    const std::string error = error_of([&] { write_file(path("file"), "far too long"); });
    setrlimit(RLIMIT_FSIZE, &original);

    EXPECT_THAT(error, HasSubstr("cannot write"));
    EXPECT_EQ(contents(path("file")), "old");
    EXPECT_EQ(std::distance(fs::directory_iterator(directory), {}), 1);
}

TEST_F(Files, AFifoIsWrittenInPlace) {
    ASSERT_EQ(mkfifo(path("fifo").c_str(), S_IRWXU), 0);
    const Fd reader(open(path("fifo").c_str(), O_RDONLY | O_NONBLOCK));
    write_file(path("fifo"), "text");
    std::string received(4, ' ');
    EXPECT_EQ(read(reader.get(), received.data(), received.size()), 4);
    EXPECT_EQ(received, "text");
}

TEST(Elf, FindsEhFrameWithoutSectionHeaders) {
    const ElfFile whole = ElfFile::open(fixture("v3"));
    const ElfFile bare = ElfFile::open(fixture("v3-no-section-headers"));
    const Region expected = find_eh_frame(whole);
    const Region found = find_eh_frame(bare);
    const std::size_t terminator = 4;
    EXPECT_EQ(found.address, expected.address);
    EXPECT_EQ(as_text(found.bytes),
              as_text(expected.bytes.first(expected.bytes.size() - terminator)));
}

TEST(Elf, ReadsWhatTheLoaderReads) {
    const DynamicInfo info = read_dynamic(ElfFile::open(fixture("v3-no-section-headers")));
    EXPECT_EQ(info.interpreter, "/lib64/ld-linux-x86-64.so.2");
    EXPECT_THAT(info.needed, ElementsAre("libc.so.6"));
}

TEST(Elf, FindsSymbolsWithOrWithoutSectionHeaders) {
    for (const char* name : {"v1-ibt.so", "aarch64-be.so"}) {
        std::string bytes = contents(fixture(name));
        const ElfFile whole(File::from_bytes(as_bytes(bytes), name));
        bytes.replace(offsetof(Elf64_Ehdr, e_shoff), sizeof(Elf64_Off), sizeof(Elf64_Off), '\0');
        const ElfFile bare(File::from_bytes(as_bytes(bytes), name));
        const SymbolIndex dynamic(function_symbols(bare));
        int exported = 0;
        for (const Symbol& symbol : function_symbols(whole)) {
            if (symbol.binding == STB_GLOBAL) {
                ++exported;
                const Symbol* found = dynamic.find(symbol.address + symbol.size - 1);
                EXPECT_EQ(found ? found->name : "", symbol.name);
            }
        }
        EXPECT_GE(exported, 6);
        EXPECT_EQ(dynamic.find(0), nullptr);
    }
}

TEST_F(Files, ListsAnArchiveUnlessItIsCutShort) {
    std::vector<std::string> names;
    const std::vector<ArchiveMember> members = archive_members(File::open(fixture("objects.a")));
    names.reserve(members.size());
    for (const ArchiveMember& member : members) {
        names.push_back(member.name);
    }
    ASSERT_THAT(names, ElementsAre("sink-v3.o", "built-without-sframe.o", "data.o"));

    write_file(path("cut.a"), contents(fixture("objects.a")).substr(0, members[1].offset - 9));
    EXPECT_THAT(error_of([&] { archive_members(File::open(path("cut.a"))); }),
                HasSubstr("damaged"));
}

}  // namespace
}  // namespace sframe
