// SPDX-License-Identifier: GPL-2.0-or-later
#include "supply/device.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <cerrno>
#include <cstring>
#include <system_error>

namespace sframe {
namespace {

std::string error_text(int error) {
    return std::generic_category().message(error);
}

std::string explain_open_failure(int error) {
    switch (error) {
        case ENOENT:
        case ENODEV:
        case ENXIO:
            return "the module is not loaded (there is no " SFRAME_DEVICE_PATH
                   "); load it with 'modprobe sframe_unwind' or 'insmod sframe_unwind.ko'";
        case EACCES:
        case EPERM:
            return "no permission to open " SFRAME_DEVICE_PATH
                   "; run as root, outside any user namespace";
        default:
            return "cannot open " SFRAME_DEVICE_PATH ": " + error_text(error);
    }
}

Request adopt(const sframe_request& header) {
    const bool has_file = (header.flags & SFRAME_REQUEST_VDSO) == 0;
    return {header, Fd(has_file ? header.fd : -1)};
}

}  // namespace

std::string path_of(const sframe_file_info& file) {
    return {file.path, strnlen(file.path, sizeof(file.path))};
}

Device Device::open() {
    Fd fd(::open(SFRAME_DEVICE_PATH, O_RDWR | O_CLOEXEC));
    if (!fd) {
        throw DeviceError(explain_open_failure(errno));
    }
    return Device(std::move(fd));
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
    const std::string cause = error == ENOTTY
                                  ? "the loaded module is older than sframectl; load the new one"
                                  : error_text(error);
    throw DeviceError(std::string("cannot ") + action + ": " + cause);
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

void Device::attach() const {
    // A module that knows this call refuses it to all but the daemon.
    sframe_request none{};
    call(SFRAME_IOC_NEXT_LOAN, &none, "serve tables", EINVAL);
    if (!call(SFRAME_IOC_ATTACH, nullptr, "attach to the module", EBUSY)) {
        throw DeviceError("another process is serving tables already");
    }
}

std::optional<Request> Device::next_request() const {
    sframe_request header{};
    if (!call(SFRAME_IOC_NEXT_LOAN, &header, "take a request", EAGAIN)) {
        return std::nullopt;
    }
    return adopt(header);
}

Request Device::request_at(const void* address) const {
    sframe_request header{};
    header.address = reinterpret_cast<std::uintptr_t>(address);
    if (!call(SFRAME_IOC_REQUEST_AT, &header, "offer it to the module", ENOENT)) {
        throw DeviceError("the module does not track it: it may be over a memory limit");
    }
    return adopt(header);
}

sframe_supply Device::supply(const Request& request, sframe_supply answer) const {
    answer.cookie = request.header.cookie;
    call(SFRAME_IOC_SUPPLY, &answer, "hand the table to the module");
    return answer;
}

}  // namespace sframe
