// SPDX-License-Identifier: GPL-2.0-or-later
#include "harness/module.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <chrono>
#include <cstdlib>

#include "harness/sampler.hpp"
#include "support/process.hpp"

namespace selftest {
namespace {

const std::string module_directory = "/sys/module/" SFRAME_DEVICE_NAME;

const char* module_path() {
    return std::getenv("SFRAME_MODULE");
}

}  // namespace

void insert_module(const std::string& parameters) {
    const sframe::Fd file(check(open(module_path(), O_RDONLY | O_CLOEXEC), module_path()));
    check(syscall(SYS_finit_module, file.get(), parameters.c_str(), 0), "finit_module");
}

void load_module(const std::string& parameters) {
    // insmod waits only so long for its scan, and a busy host can make that take longer.
    constexpr std::chrono::seconds time_for_the_scan(5);
    const auto start = std::chrono::steady_clock::now();
    insert_module(parameters);
    if (std::chrono::steady_clock::now() - start >= time_for_the_scan) {
        EXPECT_TRUE(eventually([] { return module_status().pending_updates == 0; }));
    }
}

void unload_module() {
    // The parsers of a daemon that was killed hold the module for a moment.
    const bool gone = eventually([] {
        return syscall(SYS_delete_module, SFRAME_DEVICE_NAME, O_NONBLOCK) == 0 || errno == ENOENT;
    });
    check(gone ? 0 : -1, "delete_module");
}

void reload_module(const std::string& parameters) {
    unload_module();
    load_module(parameters);
}

void set_parameter(const std::string& name, std::uint64_t value) {
    write_file(module_directory + "/parameters/" + name, std::to_string(value));
}

sframe::Fd open_device() {
    return sframe::Fd(check(open(SFRAME_DEVICE_PATH, O_RDWR | O_CLOEXEC), SFRAME_DEVICE_PATH));
}

sframe_status module_status() {
    sframe_status status{};
    check(ioctl(open_device().get(), SFRAME_IOC_STATUS, &status), "SFRAME_IOC_STATUS");
    return status;
}

std::vector<sframe_file_info> module_files(std::uint64_t first_id) {
    const sframe::Fd device = open_device();
    std::vector<sframe_file_info> files;
    sframe_file_info info{};
    for (info.id = first_id; ioctl(device.get(), SFRAME_IOC_FILE_INFO, &info) == 0; info.id++) {
        files.push_back(info);
    }
    check(errno == ENOENT ? 0 : -1, "SFRAME_IOC_FILE_INFO");
    return files;
}

std::optional<sframe_file_info> module_file(const std::string& path) {
    std::optional<sframe_file_info> newest;
    for (const sframe_file_info& info : module_files()) {
        if (info.path == path) {
            newest = info;
        }
    }
    return newest;
}

bool has_table(const std::string& path) {
    const auto file = module_file(path);
    return file && file->source != SFRAME_SOURCE_NONE;
}

sframe::Fd stand_in_at(const void* address, pid_t pid) {
    sframe_open opened{};
    opened.pid = pid;
    opened.address = reinterpret_cast<std::uintptr_t>(address);
    return sframe::Fd(ioctl(open_device().get(), SFRAME_IOC_OPEN_AT, &opened) == 0 ? opened.fd
                                                                                   : -1);
}

void settle_module() {
    EXPECT_TRUE(eventually([] {
        const sframe_status status = module_status();
        return status.pending_updates == 0 && status.pending_requests == 0;
    })) << "the module stays busy";
}

void read_all_processes_again() {
    check(ioctl(open_device().get(), SFRAME_IOC_SCAN), "SFRAME_IOC_SCAN");
    settle_module();
}

void ModuleTest::SetUp() {
    if (!module_path()) {
        GTEST_SKIP() << "SFRAME_MODULE does not name the module to load";
    }
    if (geteuid() != 0) {
        GTEST_SKIP() << "loading a module needs root";
    }
    if (!exists(module_directory)) {
        load_module();
    }
    // While one event is open, opening and closing others on that tracepoint patches no code.
    static const Sampler keeper = [] {
        perf_event_attr event = tracepoint("syscalls/sys_enter_getppid");
        event.disabled = 1;
        // With callchains, it would also fix their depth limit.
        event.sample_type = 0;
        return Sampler(event);
    }();
}

}  // namespace selftest
