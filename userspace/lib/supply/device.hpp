// SPDX-License-Identifier: GPL-2.0-or-later
// The module's control device; see <sframe/uapi.h>.
#pragma once

#include <map>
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

// None is loaded, or none of this version.
class NoModuleError : public DeviceError {
public:
    using DeviceError::DeviceError;
};

// Bytes of a file.
struct Extent {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
};

// A descriptor through which a known file is read, and what the module knew of it at the open.
struct StandIn {
    Fd fd;
    sframe_file_info file{};
    std::vector<Extent> code;
};

// The path as first mapped. It is untrusted text.
std::string path_of(const sframe_file_info& file);

inline bool has_daemon(const sframe_status& status) {
    return (status.flags & SFRAME_STATUS_DAEMON) != 0;
}

// Every call can throw DeviceError.
class Device {
public:
    // Refuses a module of another version.
    static Device open();

    int fd() const { return fd_.get(); }

    sframe_status status() const;
    std::vector<sframe_file_info> files() const;
    std::optional<sframe_file_info> file(std::uint64_t id) const;
    // Has the module read every process again. It does not wait for that.
    void scan() const;

    // Becomes the daemon, until every copy of the descriptor is closed. False if there is one.
    bool attach() const;
    std::optional<sframe_file_info> next_news() const;
    // Empty if the file is not pending.
    std::optional<StandIn> open_pending(std::uint64_t id) const;
    // Empty if no ELF file is there.
    std::optional<StandIn> open_at(pid_t pid, std::uint64_t address,
                                   std::uint64_t changed_id = 0) const;
    // Returns the verdict.
    sframe_answer answer(const StandIn& stand_in, sframe_answer answer) const;
    void drop(std::uint64_t id, bool is_final) const;

    // Those that have been sampled since the last call, and whether a stack was inexact.
    std::map<pid_t, bool> take_sampled() const;
    // The code of a process that may differ from its file, from an address on.
    std::optional<sframe_region> next_doubt(pid_t pid, std::uint64_t address) const;
    // True if the module has taken it, and did not know it before.
    bool set_region(sframe_region region) const;

private:
    explicit Device(Fd fd) : fd_(std::move(fd)) {}

    void require_same_version() const;
    std::optional<sframe_file_info> first_file_from(std::uint64_t id) const;
    std::optional<StandIn> open_stand_in(unsigned long command, sframe_open& open) const;
    // False if it fails with `expected_error`.
    bool call(unsigned long command, void* argument, const char* action,
              int expected_error = 0) const;

    Fd fd_;
};

}  // namespace sframe
