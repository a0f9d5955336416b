// SPDX-License-Identifier: GPL-2.0-or-later
// The parts of supplying that need no module. The rest is in the selftests.
#include "supply/supply.hpp"
#include "support/ktap.hpp"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>

#include "base/output.hpp"
#include "elf/debug_frame.hpp"
#include "gen/generate.hpp"
#include "supply/child.hpp"
#include "supply/confine.hpp"
#include "supply/library_search.hpp"

namespace sframe::supply {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::ExitedWithCode;
using testing::HasSubstr;

constexpr std::size_t max_output = 1000;

[[noreturn]] void misbehave(std::string_view how) {
    if (how == "crash") {
        std::abort();
    }
    if (how == "die") {
        raise(SIGKILL);
    }
    while (true) {
        if (how == "flood") {
            std::fputs("more", stdout);
        } else {
            pause();
        }
    }
}

void expect_error(const std::function<void()>& action, sframe_error code, const std::string& text) {
    EXPECT_THAT(action, testing::Throws<ChildError>(
                            testing::AllOf(testing::Property(&ChildError::code, code),
                                           testing::Property(&ChildError::what, HasSubstr(text)))));
}

// In a confined process, where a failed expectation could not be reported.
void require(bool condition, const char* what) {
    if (!condition) {
        std::fputs(what, stderr);
        syscall(SYS_exit_group, 1);
    }
}

bool denied(long result) {
    return result == -1 && errno == EPERM;
}

void try_forbidden_calls() {
    const pid_t self = getpid();
    drop_privileges(0);
    restrict_system_calls();
    struct stat status {};
    require(denied(open("/proc/self/exe", O_RDONLY)), "open");
    require(denied(stat("/", &status)), "stat");
    require(denied(socket(AF_UNIX, SOCK_STREAM, 0)), "socket");
    require(denied(syscall(SYS_fork)), "fork");
    require(denied(syscall(SYS_execve, "/", nullptr, nullptr)), "execve");
    require(denied(kill(self, 0)), "kill");
    require(denied(close(STDOUT_FILENO)), "close");
    require(denied(write(STDIN_FILENO, "", 0)), "write");
    require(denied(syscall(SYS_mmap, 0, 1, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)), "mmap");
    syscall(SYS_exit_group, 0);
}

void inspect_privileges() {
    const bool was_root = geteuid() == 0;
    const int inherited = dup(STDERR_FILENO);
    drop_privileges(0);
    require(!was_root || (getuid() == unprivileged_id && getegid() == unprivileged_id), "ids");
    require(!was_root || getgroups(0, nullptr) == 0, "groups");
    require(denied(setuid(0)), "setuid");
    require(fcntl(inherited, F_GETFD) == -1, "descriptor");
    rlimit cpu{};
    require(getrlimit(RLIMIT_CPU, &cpu) == 0 && cpu.rlim_max <= cpu_seconds, "CPU time");
#ifndef SFRAME_SANITIZE
    const std::size_t too_much = std::size_t{2} << 30;
    require(mmap(nullptr, too_much, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED,
            "memory");
#endif
    syscall(SYS_exit_group, 0);
}

void decompress_confined(const std::string& path) {
    require(dup2(File::open(path).fd(), STDIN_FILENO) == STDIN_FILENO, "dup2");
    const File file = File::from_fd(Fd(STDIN_FILENO), "input");
    drop_privileges(file.size());
    restrict_system_calls();
    const ElfFile elf(file);
    require(find_debug_frame(elf).size() > elf.find_section(".debug_frame")->size, "size");
    syscall(SYS_exit_group, 0);
}

TEST(Confinement, AllowsDecompression) {
    EXPECT_EXIT(decompress_confined(COMPRESSED_INPUT), ExitedWithCode(0), "");
}

TEST(Confinement, ForbidsAllButParsing) {
    EXPECT_EXIT(try_forbidden_calls(), ExitedWithCode(0), "");
}

TEST(Confinement, DropsPrivilegesAndSetsLimits) {
    EXPECT_EXIT(inspect_privileges(), ExitedWithCode(0), "");
}

TEST(Child, GivesTheSameTableAsThisProcess) {
    check_confinement();
    const ElfFile elf = ElfFile::open("/proc/self/exe");
    const gen::Table expected = gen::generate(elf, gen::Dialect::extended);
    const GeneratedTable table = generate_in_child(elf.file().fd());
    EXPECT_EQ(table.address, expected.address);
    EXPECT_TRUE(table.section == as_text(expected.section));
    EXPECT_FALSE(table.own_table_is_enough);
}

TEST(Child, ListsWhatAFileNeeds) {
    const DynamicInfo info = read_dynamic_in_child(File::open("/proc/self/exe").fd());
    EXPECT_THAT(info.interpreter, HasSubstr("ld-linux"));
    EXPECT_THAT(info.needed, testing::Contains("libc.so.6"));
}

TEST(Child, ExplainsABadFile) {
    const Fd file(memfd_create("bad", MFD_CLOEXEC));
    write_all(file.get(), as_bytes("#!/bin/sh\n"), "bad");
    expect_error([&] { generate_in_child(file.get()); }, SFRAME_ERR_UNPARSABLE,
                 "is not an ELF file");
}

TEST(Child, IsStoppedWhenItMisbehaves) {
    const auto run = [](const char* how, std::chrono::milliseconds time_limit = 1h) {
        return [=] { Child({"--misbehave", how}, -1, max_output).run(time_limit); };
    };
    expect_error(run("crash"), SFRAME_ERR_PARSER_CRASHED, "signal 6");
    expect_error(run("die"), SFRAME_ERR_PARSER_KILLED, "was killed");
    expect_error(run("flood"), SFRAME_ERR_PARSER_MEMORY, "too large");
    expect_error(run("hang", 50ms), SFRAME_ERR_STALLED, "too long");
    EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1) << "a child is left";
}

Paths plain_builds(const std::vector<Paths>& places, std::size_t count) {
    Paths paths;
    for (const Paths& builds : std::span(places).first(count)) {
        paths.push_back(builds.back());
    }
    return paths;
}

TEST(LibrarySearch, FollowsTheLoadersOrder) {
    const auto search = glibc_search("/env:", "/opt", {});
    DynamicInfo info;
    info.rpath = "$ORIGIN/a:${ORIGIN}";
    const SearchPath program = search->path_of(info, "/opt/$ORIGIN", {});
    const SearchPath inherited = search->path_of({}, "/elsewhere", program);
    EXPECT_THAT(plain_builds(search->candidates("x", inherited), 5),
                ElementsAre("/opt/$ORIGIN/a/x", "/opt/$ORIGIN/x", "/env/x", "./x",
                            "/lib/x86_64-linux-gnu/x"));

    info.runpath = "/run";
    const SearchPath with_runpath = search->path_of(info, "/opt", program);
    EXPECT_THAT(plain_builds(search->candidates("x", with_runpath), 3),
                ElementsAre("/env/x", "./x", "/run/x"));
    EXPECT_THAT(search->candidates("sub/x", program), ElementsAre(ElementsAre("sub/x")));
}

TEST(LibrarySearch, ReadsTheLoadersCacheAndSurvivesACutOne) {
    const File cache = File::open("/etc/ld.so.cache");
    const auto places_with = [](Bytes bytes) {
        return glibc_search("", "/", bytes)->candidates("libc.so.6", {});
    };
    const std::size_t without = places_with({}).size();
    const std::vector<Paths> places = places_with(cache.bytes());
    ASSERT_EQ(places.size(), without + 1);
    EXPECT_EQ(ElfFile::open(places.front().back()).machine(), EM_X86_64);
    EXPECT_EQ(places_with(cache.read(0, 100)).size(), without);
}

}  // namespace
}  // namespace sframe::supply

int main(int argc, char** argv) {
    sframe::supply::become_child_if_asked(argc, argv);
    if (argc == 3 && argv[1] == std::string_view("--misbehave")) {
        sframe::supply::misbehave(argv[2]);
    }
    return selftest::run_cases(argc, argv);
}
