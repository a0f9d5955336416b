// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/record/tables.hpp"

#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <fstream>
#include <future>

#include <fmt/core.h>

#include "base/proc_ids.hpp"
#include "elf/elf_file.hpp"
#include "profile/record/event.hpp"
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

template <typename Condition>
bool wait_until(Condition condition, const Interrupts& interrupts,
                std::chrono::duration<double> patience) {
    constexpr std::chrono::milliseconds interval(20);
    const auto deadline = std::chrono::steady_clock::now() + patience;
    while (!condition()) {
        if (interrupts.arrive_within(interval) || std::chrono::steady_clock::now() >= deadline) {
            return false;
        }
    }
    return true;
}

// It can still be behind sudo or the like. Only root's processes count.
bool is_about_to_serve(pid_t pid) {
    const std::string path = fmt::format("/proc/{}/cmdline", pid);
    struct stat status {};
    if (stat(path.c_str(), &status) != 0 || status.st_uid != 0) {
        return false;
    }
    std::ifstream words(path);
    for (std::string before, word; std::getline(words, word, '\0'); before = word) {
        if (word == "serve" && std::filesystem::path(before).filename() == "sframectl") {
            return true;
        }
    }
    return false;
}

bool is_idle(const sframe_status& status) {
    return status.pending_updates == 0 && status.pending_requests == 0 &&
           (status.flags & SFRAME_STATUS_SCAN_DUE) == 0;
}

}  // namespace

// A script has no table, and its interpreter's is made once that is mapped.
void supply_for_program(const Device& device, const std::string& path, const Notify& notify) {
    if (File::open(path).starts_with(elf_magic)) {
        supply::add(device, {path}, failure_teller(notify));
    }
}

std::jthread serve_tables(const Notify& notify) {
    std::promise<void> promise;
    const std::future<void> has_role = promise.get_future();
    // The future is ready once the promise is gone.
    std::jthread server([&notify, promise = std::optional(std::move(promise))](
                            const std::stop_token& stop) mutable {
        try {
            supply::serve(stop, failure_teller(notify), [&](supply::Role) { promise.reset(); });
        } catch (const std::exception& error) {
            notify(fmt::format("no more tables will be made: {}", error.what()));
        }
        promise.reset();
    });
    has_role.wait();
    return server;
}

// The module lets a task wait if it has an event that samples stacks. This one never fires.
Fd let_children_wait_for_tables() {
    perf_event_attr event = sampling_event(0);
    event.sample_type = PERF_SAMPLE_CALLCHAIN;
    event.inherit = 1;
    return Fd(syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC));
}

bool wait_for_starting_daemon(const Device& device, const Interrupts& interrupts,
                              std::chrono::duration<double> patience) {
    // Before a shell's child calls exec, and during each exec, nothing shows what it will run.
    const auto time_to_exec =
        std::min<std::chrono::duration<double>>(std::chrono::milliseconds(500), patience);
    auto last_sign = std::chrono::steady_clock::now();
    return wait_until(
        [&] {
            if (has_daemon(device.status())) {
                return true;
            }
            const auto now = std::chrono::steady_clock::now();
            if (std::ranges::any_of(ids_in("/proc"), is_about_to_serve)) {
                last_sign = std::chrono::steady_clock::now();
            }
            return now - last_sign >= time_to_exec;
        },
        interrupts, patience);
}

bool wait_for_tables(const Device& device, const Interrupts& interrupts,
                     std::chrono::duration<double> patience) {
    // One reading is not of one moment, and misses a scan that begins and ends during it.
    return wait_until(
        [&] {
            const sframe_status first = device.status();
            return is_idle(first) && is_idle(device.status());
        },
        interrupts, patience);
}

}  // namespace sframe::record
