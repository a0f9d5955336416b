// SPDX-License-Identifier: GPL-2.0-or-later
#include "supply/device.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <cerrno>
#include <cstring>
#include <span>
#include <system_error>

#include <fmt/core.h>

#include <sframe/version.h>

namespace sframe {
namespace {

std::string error_text(int error) {
    return std::generic_category().message(error);
}

[[noreturn]] void fail_to_open(int error) {
    switch (error) {
        case ENOENT:
        case ENODEV:
        case ENXIO:
            throw NoModuleError(
                "the module is not loaded (there is no " SFRAME_DEVICE_PATH
                "); load it with 'modprobe sframe_unwind' or 'insmod sframe_unwind.ko'");
        case EACCES:
        case EPERM:
            throw DeviceError("no permission to open " SFRAME_DEVICE_PATH
                              "; run as root, outside any user namespace");
        default:
            throw DeviceError("cannot open " SFRAME_DEVICE_PATH ": " + error_text(error));
    }
}

}  // namespace

std::string path_of(const sframe_file_info& file) {
    return {file.path, strnlen(file.path, sizeof(file.path))};
}

Device Device::open() {
    Fd fd(::open(SFRAME_DEVICE_PATH, O_RDWR | O_CLOEXEC));
    if (!fd) {
        fail_to_open(errno);
    }
    Device device(std::move(fd));
    device.require_same_version();
    return device;
}

void Device::require_same_version() const {
    sframe_version version{"older than 0.2.0"};
    call(SFRAME_IOC_VERSION, &version, "read the module's version", ENOTTY);
    const std::string_view loaded(version.text, strnlen(version.text, sizeof(version.text)));
    if (loaded != SFRAME_UNWIND_VERSION) {
        throw NoModuleError(fmt::format(
            "the loaded module is {} and sframectl is {}, but they must be the same; install one "
            "version of both, stop the daemon, and run 'rmmod sframe_unwind && modprobe "
            "sframe_unwind'",
            loaded, SFRAME_UNWIND_VERSION));
    }
}

bool Device::call(unsigned long command, void* argument, const char* action,
                  int expected_error) const {
    if (TEMP_FAILURE_RETRY(ioctl(fd(), command, argument)) >= 0) {
        return true;
    }
    const int error = errno;
    if (error == expected_error) {
        return false;
    }
    throw DeviceError(fmt::format("cannot {}: {}", action, error_text(error)));
}

sframe_status Device::status() const {
    sframe_status status{};
    call(SFRAME_IOC_STATUS, &status, "read the module's status");
    return status;
}

std::optional<sframe_file_info> Device::first_file_from(std::uint64_t id) const {
    sframe_file_info info{};
    info.id = id;
    if (!call(SFRAME_IOC_FILE_INFO, &info, "list the module's files", ENOENT)) {
        return std::nullopt;
    }
    return info;
}

std::vector<sframe_file_info> Device::files() const {
    std::vector<sframe_file_info> files;
    for (auto info = first_file_from(0); info; info = first_file_from(info->id + 1)) {
        files.push_back(*info);
    }
    return files;
}

std::optional<sframe_file_info> Device::file(std::uint64_t id) const {
    const auto info = first_file_from(id);
    return info && info->id == id ? info : std::nullopt;
}

void Device::scan() const {
    call(SFRAME_IOC_SCAN, nullptr, "have the processes read again");
}

bool Device::attach() const {
    return call(SFRAME_IOC_ATTACH, nullptr, "attach to the module", EBUSY);
}

std::optional<sframe_file_info> Device::next_news() const {
    sframe_file_info info{};
    if (!call(SFRAME_IOC_NEXT_NEWS, &info, "list the pending files", ENOENT)) {
        return std::nullopt;
    }
    return info;
}

std::optional<StandIn> Device::open_stand_in(unsigned long command, sframe_open& open) const {
    if (!call(command, &open, "open the file through the module", ENOENT)) {
        return std::nullopt;
    }
    StandIn stand_in{Fd(open.fd), open.file, {}};
    for (const auto& segment : std::span(open.segments).first(open.num_segments)) {
        stand_in.code.push_back({segment.offset, segment.size});
    }
    return stand_in;
}

std::optional<StandIn> Device::open_pending(std::uint64_t id) const {
    sframe_open open{};
    open.file.id = id;
    return open_stand_in(SFRAME_IOC_OPEN_PENDING, open);
}

std::optional<StandIn> Device::open_at(pid_t pid, std::uint64_t address,
                                       std::uint64_t changed_id) const {
    sframe_open open{};
    open.changed_id = changed_id;
    open.pid = pid;
    open.address = address;
    return open_stand_in(SFRAME_IOC_OPEN_AT, open);
}

sframe_answer Device::answer(const StandIn& stand_in, sframe_answer answer) const {
    answer.fd = stand_in.fd.get();
    call(SFRAME_IOC_ANSWER, &answer, "hand the table to the module");
    return answer;
}

void Device::drop(std::uint64_t id, bool is_final) const {
    sframe_drop drop{id, is_final ? 1U : 0U};
    call(SFRAME_IOC_DROP, &drop, "give up on a file");
}

std::map<pid_t, bool> Device::take_sampled() const {
    // A process that is sampled often enough would come up again and again.
    std::map<pid_t, bool> pids;
    sframe_sampled sampled{};
    while (call(SFRAME_IOC_NEXT_SAMPLED, &sampled, "list the sampled processes", ENOENT)) {
        sampled.cursor += pids.contains(sampled.pid) ? 1 : 0;
        pids[sampled.pid] |= sampled.was_inexact != 0;
    }
    return pids;
}

std::optional<sframe_region> Device::next_doubt(pid_t pid, std::uint64_t address) const {
    sframe_region region{};
    region.pid = pid;
    region.start = address;
    if (!call(SFRAME_IOC_NEXT_DOUBT, &region, "list the code of a process", ENOENT)) {
        return std::nullopt;
    }
    return region;
}

bool Device::set_region(sframe_region region) const {
    return call(SFRAME_IOC_SET_REGION, &region, "say whether code equals its file", ENOENT) &&
           (region.flags & SFRAME_REGION_IS_NEWS) != 0;
}

}  // namespace sframe
