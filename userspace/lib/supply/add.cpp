// SPDX-License-Identifier: GPL-2.0-or-later
// Supplying named files, and the files that the loader would map with them.
#include <sys/auxv.h>
#include <sys/mman.h>

#include <cstdlib>
#include <thread>

#include "supply/answer.hpp"
#include "supply/needs.hpp"

namespace sframe::supply {
namespace {

constexpr auto settle_time = std::chrono::milliseconds(20);
constexpr int max_settle_tries = 150;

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

Outcome answer_now(const Device& device, const Request& request, const std::string& name) {
    const auto generate = [&] { return generate_in_child(input_for(request)); };
    return answer(device, request, name, generate).outcome;
}

// A table for a file that was written a moment ago would serve this one mapping only.
Outcome supply_file(const Device& device, const File& file) {
    for (int tries = 0; tries < max_settle_tries; tries++) {
        const ExecutableMapping mapping(file);
        const Request request = device.request_at(mapping.address());
        if (!request.has(SFRAME_REQUEST_FRESH)) {
            return answer_now(device, request, file.name());
        }
        device.supply(request);
        std::this_thread::sleep_for(settle_time);
    }
    throw FileError(file.name(), "is still being written");
}

void supply_vdso(const Device& device, const Reporter& report) {
    const std::string name = "[vdso]";
    const auto* vdso = reinterpret_cast<const void*>(getauxval(AT_SYSINFO_EHDR));
    if (vdso == nullptr) {
        return;
    }
    try {
        report(answer_now(device, device.request_at(vdso), name));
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
}

}  // namespace sframe::supply
