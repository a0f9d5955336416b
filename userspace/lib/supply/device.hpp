// SPDX-License-Identifier: GPL-2.0-or-later
// The module's control device; see <sframe/uapi.h>.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/fd.hpp"
#include "core/core.hpp"

namespace sframe {

// what() says what went wrong and, where there is one, the cure.
class DeviceError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

// A file that wants a table.
struct Request {
    sframe_request header{};
    Fd file;  // none for the vDSO

    bool has(std::uint32_t flag) const { return (header.flags & flag) != 0; }
};

// The path as first mapped. It is untrusted text.
std::string path_of(const sframe_file_info& file);

// Every call can throw DeviceError.
class Device {
public:
    static Device open();
    explicit Device(Fd fd) : fd_(std::move(fd)) {}

    int fd() const { return fd_.get(); }

    sframe_status status() const;
    std::vector<sframe_file_info> files() const;
    std::optional<sframe_file_info> file(std::uint64_t id) const;

    // Becomes the daemon, until every copy of the descriptor is closed.
    void attach() const;
    // Empty if none is queued. Its file is a stand-in. An error concerns only that file.
    std::optional<Request> next_request() const;
    // For what this process has mapped executable at `address`.
    Request request_at(const void* address) const;
    // Answers a request, and returns the verdict. No table leaves the file with what it has.
    sframe_supply supply(const Request& request, sframe_supply answer = {}) const;

private:
    std::optional<sframe_file_info> first_file_from(std::uint64_t id) const;
    // False if it fails with `expected_error`.
    bool call(unsigned long command, void* argument, const char* action,
              int expected_error = 0) const;

    Fd fd_;
};

}  // namespace sframe
