// SPDX-License-Identifier: GPL-2.0-or-later
// What the module must leave alone.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <list>
#include <thread>

#include "base/file.hpp"
#include "core/core.hpp"
#include "harness/library.hpp"
#include "harness/module.hpp"
#include "harness/mount.hpp"
#include "harness/tracer.hpp"

namespace selftest {
namespace {

using testing::HasSubstr;

class Harm : public ModuleTest {
protected:
    const std::string library = read_file(subject("v1/hop.so"));
    TempDir directory;
};

// Maps a file as code, and says whether that led this thread to the module's way of reading.
bool mapping_reads(const std::string& path, int sharing) {
    const sframe::Fd file(check(open(path.c_str(), O_RDWR | O_CLOEXEC), path));
    const Tracer tracer("sfu_identify", std::to_string(gettid()));
    void* code = mmap(nullptr, 1, PROT_READ | PROT_EXEC, sharing, file.get(), 0);
    check(munmap(code, 1), "mmap of " + path);
    return tracer.saw_a_call();
}

// Puts a library's bytes in a shared mapping, makes that code if it can, and counts new files.
std::uint64_t files_added_by(const std::string& device, const std::string& content) {
    const std::uint64_t before = module_status().files;
    const sframe::Fd file(check(open(device.c_str(), O_RDWR | O_CLOEXEC), device));
    void* memory = mmap(nullptr, content.size(), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
    check(memory == MAP_FAILED ? -1 : 0, "mmap of " + device);
    content.copy(static_cast<char*>(memory), content.size());
    mprotect(memory, content.size(), PROT_READ | PROT_EXEC);
    munmap(memory, content.size());
    return module_status().files - before;
}

TEST_F(Harm, DevZeroIsNeverRead) {
    write_file(directory / "plain", library);
    ASSERT_TRUE(mapping_reads(directory / "plain", MAP_PRIVATE));
    EXPECT_FALSE(mapping_reads("/dev/zero", MAP_PRIVATE));
    EXPECT_FALSE(mapping_reads("/dev/zero", MAP_SHARED));
    EXPECT_EQ(files_added_by("/dev/zero", library), 0);
}

TEST_F(Harm, PciResourceIsNeverRead) {
    // Only QEMU's display adapter, whose memory is safe to write to.
    const Outcome found = shell("dirname \"$(grep -lx 0x1111 /sys/bus/pci/devices/*/device)\"");
    const std::string resource = found.output.substr(0, found.output.find('\n')) + "/resource0";
    if (!exists(resource)) {
        GTEST_SKIP() << "there is no QEMU display adapter";
    }
    EXPECT_EQ(files_added_by(resource, library), 0);
    const Outcome lint = run({"sframe-lint", resource});
    EXPECT_EQ(lint.status, 2);
    EXPECT_THAT(lint.output, HasSubstr(resource));
}

TEST_F(Harm, FileThatChangesWhileLoadingIsRefusedOrReadWhole) {
    const std::array contents{read_file(subject("v1/shapes")), read_file(subject("spin"))};
    std::vector<std::uint32_t> whole_rows;
    for (const std::string& content : contents) {
        whole_rows.push_back(sframe::load_table(sframe::as_bytes(content)).table->section_rows);
    }
    const std::string path = directory / "changing";
    write_file(path, contents[0]);
    const std::jthread writer([&](const std::stop_token& stop) {
        for (std::size_t round = 0; !stop.stop_requested(); round++) {
            // Pauses from none to longer than a load, however slow the machine is.
            const auto start = std::chrono::steady_clock::now();
            write_file(path, contents.at(round % 2));
            std::this_thread::sleep_for((std::chrono::steady_clock::now() - start) * (round % 9));
        }
    });

    int accepted = 0;
    for (int round = 0; round < 100 || (accepted == 0 && round < 1000); round++) {
        map_once(path);
        const auto file = module_file(path);
        if (file && file->source != SFRAME_SOURCE_NONE) {
            accepted++;
            ASSERT_THAT(whole_rows, testing::Contains(file->rows));
            ASSERT_EQ(file->bad_functions, 0);
        }
    }
    EXPECT_GT(accepted, 0);
}

TEST_F(Harm, UmountWorksWithTablesCached) {
    const Mount tmpfs("tmpfs");
    write_file(tmpfs / "hop.so", library);
    let_files_age();
    EXPECT_EQ(Library(tmpfs / "hop.so").difference(), "");
    EXPECT_TRUE(has_table(tmpfs / "hop.so"));
    EXPECT_EQ(umount(tmpfs.path().c_str()), 0) << strerror(errno);
}

TEST_F(Harm, RmmodWorksAtTheFirstTryOnABusyMachine) {
    std::list<Child> loops;
    for (int i = 0; i < 2; i++) {
        loops.emplace_back(
            std::vector<std::string>{"sh", "-c", "while :; do $0 0; done", subject("spin")});
        loops.emplace_back([] {
            while (true) {
                map_once(subject("v1/hop.so"));
            }
        });
    }
    for (int round = 0; round < 2; round++) {
        let_files_age();
        ASSERT_EQ(syscall(SYS_delete_module, SFRAME_DEVICE_NAME, O_NONBLOCK), 0) << strerror(errno);
        load_module();
    }
}

void expect_refused(const sframe::Fd& inherited) {
    EXPECT_LT(open(SFRAME_DEVICE_PATH, O_RDONLY), 0);
    sframe_open room{};
    std::vector calls(calls_with_an_argument.begin(), calls_with_an_argument.end());
    calls.insert(calls.end(), {SFRAME_IOC_ATTACH, SFRAME_IOC_SCAN});
    for (const unsigned long call : calls) {
        EXPECT_EQ(ioctl(inherited.get(), call, &room), -1);
        EXPECT_EQ(errno, EPERM);
    }
}

TEST_F(Harm, OnlyRealRootMayUseTheDevice) {
    const sframe::Fd device = open_device();
    check(chmod(SFRAME_DEVICE_PATH, DEFFILEMODE), "chmod");
    in_child([&] {
        become_user(nobody);
        expect_refused(device);
    });
    in_child([&] {
        check(unshare(CLONE_NEWUSER), "unshare");
        expect_refused(device);
    });
    check(chmod(SFRAME_DEVICE_PATH, S_IRUSR | S_IWUSR), "chmod");
}

// A copy under another name finds the function taken, as it would be by a livepatch.
TEST_F(Harm, InsmodSaysWhyItCannotHook) {
    const std::string name = SFRAME_DEVICE_NAME;
    std::string copy = read_file(std::getenv("SFRAME_MODULE"));
    for (std::size_t at = 0; (at = copy.find(name, at)) != std::string::npos;) {
        copy[at] = 'S';
    }
    take_kernel_log();
    EXPECT_EQ(syscall(SYS_init_module, copy.data(), copy.size(), ""), -1);
    EXPECT_EQ(errno, EBUSY);
    EXPECT_THAT(take_kernel_log(), HasSubstr("cannot hook perf_callchain_user"));
    EXPECT_EQ(Library(subject("v1/hop.so")).difference(), "");
}

}  // namespace
}  // namespace selftest
