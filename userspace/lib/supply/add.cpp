// SPDX-License-Identifier: GPL-2.0-or-later
// Supplying named files, and the files that the loader would map with them.
#include <sys/auxv.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <thread>

#include "supply/answer.hpp"
#include "supply/needs.hpp"

namespace sframe::supply {
namespace {

constexpr auto settle_time = std::chrono::milliseconds(20);
constexpr int max_settle_tries = 150;
constexpr int max_scan_tries = 250;

// The module knows files by their mappings. This one is never touched.
class ExecutableMapping {
public:
    explicit ExecutableMapping(const File& file)
        : address_(mmap(nullptr, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, file.fd(), 0)) {
        if (address_ == MAP_FAILED) {
            throw FileError::from_errno(file.name(), "cannot be mapped as code");
        }
    }
    ExecutableMapping(const ExecutableMapping&) = delete;
    ExecutableMapping& operator=(const ExecutableMapping&) = delete;
    ~ExecutableMapping() { munmap(address_, 1); }

    const void* address() const { return address_; }

private:
    void* address_;
};

StandIn open_own(const Device& device, const void* address) {
    std::optional<StandIn> stand_in =
        device.open_at(getpid(), reinterpret_cast<std::uintptr_t>(address));
    if (!stand_in) {
        throw DeviceError("the module cannot read it");
    }
    return std::move(*stand_in);
}

Outcome answer_now(const Device& device, const StandIn& stand_in, const std::string& name) {
    constexpr std::array<uid_t, 1> root{0};
    const auto generate = [&] { return generate_in_child(stand_in.fd.get()); };
    Outcome outcome = answer(device, stand_in, generate, root, SFRAME_ANSWER_KEEP).outcome;
    outcome.path = name;
    return outcome;
}

// A table for a file that was written a moment ago would not outlast its next mapping.
Outcome supply_file(const Device& device, const File& file) {
    for (int tries = 0; tries < max_settle_tries; tries++) {
        const ExecutableMapping mapping(file);
        const StandIn stand_in = open_own(device, mapping.address());
        if ((stand_in.file.flags & SFRAME_FILE_FRESH) == 0) {
            return answer_now(device, stand_in, file.name());
        }
        std::this_thread::sleep_for(settle_time);
    }
    throw FileError(file.name(), "is still being written");
}

// A process that mapped a file before a chmod or a touch has the earlier version listed. And one
// that mapped a runtime before it was recognised is not known to have it.
void update_running_processes(const Device& device) {
    const auto is_left_out = [](const sframe_file_info& file) {
        return ((file.flags & SFRAME_FILE_SUPERSEDED) != 0 &&
                file.source != SFRAME_SOURCE_SUPPLIED) ||
               ((file.flags & SFRAME_FILE_IN_USE) != 0 && file.runtime.kind != 0);
    };
    if (std::ranges::none_of(device.files(), is_left_out)) {
        return;
    }
    device.scan();
    for (int tries = 0; tries < max_scan_tries && device.status().pending_updates != 0; tries++) {
        std::this_thread::sleep_for(settle_time);
    }
}

void supply_vdso(const Device& device, const Reporter& report) {
    const std::string name = "[vdso]";
    const auto* vdso = reinterpret_cast<const void*>(getauxval(AT_SYSINFO_EHDR));
    if (vdso == nullptr) {
        return;
    }
    try {
        report(answer_now(device, open_own(device, vdso), name));
    } catch (const FileError& error) {
        report({name, Result::failed, error.cause()});
    } catch (const std::runtime_error& error) {
        report({name, Result::failed, error.what()});
    }
}

}  // namespace

void add(const Device& device, const std::vector<std::string>& paths, const Reporter& report) {
    check_confinement();
    const char* ld_library_path = std::getenv("LD_LIBRARY_PATH");
    visit_with_needs(
        paths, ld_library_path != nullptr ? ld_library_path : "",
        [&](const File& file) { report(supply_file(device, file)); }, report);
    supply_vdso(device, report);
    update_running_processes(device);
}

}  // namespace sframe::supply
