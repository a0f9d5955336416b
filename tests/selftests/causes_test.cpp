// SPDX-License-Identifier: GPL-2.0-or-later
// Each cause of an inexact stack is brought about, and `sframectl status` must name it.
#include <elf.h>
#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <nlohmann/json.hpp>

#include "harness/daemon.hpp"
#include "jit_code.hpp"

namespace selftest {
namespace {

using testing::HasSubstr;

class Causes : public SframectlTest {
protected:
    void SetUp() override {
        SframectlTest::SetUp();
        if (!IsSkipped()) {
            reload_module();
        }
    }

    // Each as "ID: CULPRIT", with a space between.
    static std::string causes() {
        const auto status = nlohmann::json::parse(run({"sframectl", "status", "--json"}).output);
        std::string text;
        int explained = 0;
        for (const auto& cause : status["causes"]) {
            text += (text.empty() ? "" : " ") + cause["id"].get<std::string>() + ": " +
                    cause["culprit"].get<std::string>();
            explained += cause["guessed"].get<int>() + cause["cut"].get<int>();
        }
        EXPECT_EQ(explained, status["samples"].get<int>() - status["stacks"]["exact"].get<int>());
        return text;
    }

    static void sample(Hop* hop, perf_event_attr event = tracepoint("syscalls/sys_enter_getppid")) {
        const Sampler sampler(event);
        hop([](void*) { Oracle::trigger(); }, nullptr);
    }

    // The sample's stack pointer and frame pointer are both `stack`. No daemon may run: it
    // would correct the library's rules, and the stack would be exact.
    static void sample_with_stack(const void* stack) {
        using Call = unsigned long(const void*, const void*);
        const Library wild(subject("wild-sp.so"));
        settle_module();
        auto* call = reinterpret_cast<Call*>(wild.base() + wild.offset_of("call_with"));
        const Sampler sampler(tracepoint("syscalls/sys_enter_getppid"));
        call(stack, stack);
    }

    static Hop* generated_code() {
        void* code = mmap(nullptr, getpagesize(), PROT_READ | PROT_WRITE | PROT_EXEC,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        calls_back.copy(static_cast<char*>(code), calls_back.size());
        return reinterpret_cast<Hop*>(code);
    }

    TempDir directory_;
    const std::string path_ = directory_ / "library.so";
};

TEST_F(Causes, NoDaemonThenPendingThenLate) {
    write_aged(path_, read_file(subject("hop-small.so")));
    const Library library(path_);
    ASSERT_EQ(run({"sframectl", "add", std::filesystem::read_symlink("/proc/self/exe")}).status, 0);
    sample(library.hop());
    EXPECT_EQ(causes(), "no-daemon: " + path_);
    {
        const sframe::Fd device = open_device();
        check(ioctl(device.get(), SFRAME_IOC_ATTACH), "SFRAME_IOC_ATTACH");
        EXPECT_TRUE(eventually([&] { return causes() == "table-pending: " + path_; })) << causes();
    }
    const Daemon daemon;
    EXPECT_EQ(causes(), "table-late: " + path_);
}

TEST_F(Causes, TableThatFailed) {
    const Daemon daemon;
    set_parameter("max_file_bytes", 1);
    const Library library(write_aged(path_, read_file(subject("hop-small.so"))));
    settle_module();
    sample(library.hop());
    EXPECT_EQ(causes(), "table-failed: " + path_);
    set_parameter("max_file_bytes", SFRAME_DEFAULT_FILE_BYTES);
}

TEST_F(Causes, OwnTableThatLeavesOutSomeCode) {
    ASSERT_EQ(run({"sframectl", "add", std::filesystem::read_symlink("/proc/self/exe")}).status, 0);
    const Library library(subject("hop-incomplete.so"));
    sample(library.hop());
    EXPECT_THAT(causes(), testing::MatchesRegex("own-table-short: .*/hop-incomplete.so"));
}

TEST_F(Causes, WritableCode) {
    const Daemon daemon;
    const Library library(write_aged(path_, read_file(subject("v1/hop.so"))));
    settle_module();
    const std::uint64_t page = library.offset_of("hop_inner") / getpagesize() * getpagesize();
    check(mprotect(reinterpret_cast<void*>(library.base() + page), 1,
                   PROT_READ | PROT_WRITE | PROT_EXEC),
          "mprotect");
    sample(library.hop());
    EXPECT_EQ(causes(), "code-differs: " + path_);
}

TEST_F(Causes, StackThatIsNotInMemory) {
    sample_with_stack(reserve_addresses(1 << 20));
    EXPECT_THAT(causes(), testing::StartsWith("stack-unreadable: "));
}

TEST_F(Causes, DamagedStack) {
    const std::vector<std::uint64_t> junk(64, 0x1234);
    sample_with_stack(junk.data());
    EXPECT_THAT(causes(), testing::MatchesRegex("bad-step: .*/wild-sp.so"));
}

// The file that exec has closed is released just before the new program's first instruction.
TEST_F(Causes, NoneForAProgramThatHasYetToRun) {
    const Daemon daemon;
    Child child([&] {
        check(flock(open(path_.c_str(), O_CREAT | O_CLOEXEC, S_IRUSR), LOCK_EX), "flock");
        raise(SIGSTOP);
        execute({"true"});
    });
    child.wait_until_stopped();
    Sampler sampler(tracepoint("filelock/flock_lock_inode"), child.pid());
    check(kill(child.pid(), SIGCONT), "kill");
    EXPECT_EQ(child.wait(), 0);
    EXPECT_EQ(sampler.take().size(), 1);
    EXPECT_EQ(causes(), "");
}

TEST_F(Causes, DepthLimit) {
    const Daemon daemon;
    perf_event_attr event = tracepoint("syscalls/sys_enter_getppid");
    event.sample_max_stack = 2;
    sample(Library(subject("v1/hop.so")).hop(), event);
    EXPECT_EQ(causes(), "depth-limit: the depth limit");
}

TEST_F(Causes, GeneratedCodeThatKeepsFramePointers) {
    const Daemon daemon;
    sample(generated_code());
    EXPECT_THAT(causes(), testing::StartsWith("frame-pointers: generated code in /"));
}

// UPX leaves no section headers, and puts its mark after the program headers.
TEST_F(Causes, PackedProgram) {
    const Daemon daemon;
    std::string content = read_file(subject("v1/hop.so"));
    auto* header = reinterpret_cast<Elf64_Ehdr*>(content.data());
    header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    content.replace(EI_PAD, 4, "UPX!");
    const Mapping packed(write_aged(path_, content));
    EXPECT_EQ(run({"sframectl", "status", "--wait"}).status, 0);
    sample(generated_code());
    EXPECT_EQ(causes(), "packed: " + path_);
    EXPECT_THAT(run({"sframectl", "status"}).output, testing::Not(HasSubstr("Steppers  none")));
}

TEST_F(Causes, FileThatIsGoneIsNamedAsGivenUp) {
    const Daemon daemon;
    daemon.freeze();
    in_child([&] { sample(Library(write_aged(path_, read_file(subject("hop-small.so")))).hop()); });
    check(unlink(path_.c_str()), "unlink");
    EXPECT_TRUE(eventually([] { return causes().starts_with("file-forgotten: "); })) << causes();
    EXPECT_THAT(run({"sframectl", "status"}).output, HasSubstr("the last was " + path_));
}

}  // namespace
}  // namespace selftest
