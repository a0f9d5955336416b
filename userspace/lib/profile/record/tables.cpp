// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/record/tables.hpp"

#include <fmt/core.h>

#include "elf/elf_file.hpp"
#include "supply/supply.hpp"

namespace sframe::record {
namespace {

constexpr int max_failures_told = 10;

supply::Reporter failure_teller(const Notify& notify) {
    return [&notify, failures = 0](const supply::Outcome& outcome) mutable {
        if (outcome.result != supply::Result::failed || failures > max_failures_told) {
            return;
        }
        notify(failures++ == max_failures_told
                   ? "more files have no table; see 'sframectl status'"
                   : fmt::format("{}: {}", outcome.path, outcome.detail));
    };
}

}  // namespace

// A script has no table, and its interpreter's is made once that is mapped.
void supply_for_program(const Device& device, const std::string& path, const Notify& notify) {
    if (File::open(path).starts_with(elf_magic)) {
        supply::add(device, {path}, failure_teller(notify));
    }
}

std::jthread serve_tables(const Device& device, const Notify& notify) {
    try {
        device.attach();
    } catch (const DeviceError&) {
        if ((device.status().flags & SFRAME_STATUS_DAEMON) != 0) {
            return {};
        }
        throw;
    }
    return std::jthread([&device, &notify](const std::stop_token& stop) {
        try {
            supply::serve(device, stop, failure_teller(notify));
        } catch (const std::exception& error) {
            notify(fmt::format("no more tables will be made: {}", error.what()));
        }
    });
}

bool wait_for_tables(const Device& device, const Interrupts& interrupts,
                     std::chrono::duration<double> patience) {
    constexpr std::chrono::milliseconds poll_interval(20);
    const auto deadline = std::chrono::steady_clock::now() + patience;
    do {
        const sframe_status status = device.status();
        if (status.pending_updates == 0 && status.pending_requests == 0) {
            return true;
        }
    } while (!interrupts.arrive_within(poll_interval) &&
             std::chrono::steady_clock::now() < deadline);
    return false;
}

}  // namespace sframe::record
