// SPDX-License-Identifier: GPL-2.0-or-later
// `sframectl doctor`
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <sstream>
#include <thread>

#include <fmt/core.h>
#include <sframe/version.h>

#include "base/escape.hpp"
#include "ctl/commands.hpp"
#include "ctl/status.hpp"
#include "doctor/doctor.hpp"
#include "supply/supply.hpp"

namespace sframe::ctl {
namespace {

using doctor::Diagnoses;
using doctor::Diagnosis;
using doctor::Health;

constexpr const char* module_directory = "/sys/module/" SFRAME_DEVICE_NAME;
constexpr std::chrono::seconds daemon_patience(30);
constexpr std::chrono::milliseconds daemon_interval(10);

// The tables for this process come from the daemon, which that puts to the test too.
Diagnosis wait_for_daemon(const Device& device) {
    const auto deadline = std::chrono::steady_clock::now() + daemon_patience;
    const auto count_pending = [&] {
        const sframe_status status = device.status();
        return status.pending_updates + status.pending_requests;
    };
    while (const std::uint64_t pending = count_pending()) {
        if (std::chrono::steady_clock::now() > deadline) {
            return {Health::warning, "daemon", fmt::format("{} files still wait for it", pending),
                    "If that lasts, see its log: 'journalctl -u sframectl'."};
        }
        std::this_thread::sleep_for(daemon_interval);
    }
    return {Health::ok, "daemon", "it is serving tables"};
}

void stand_in_for_daemon(const Device& device, Diagnoses& diagnoses) {
    diagnoses.push_back({Health::warning, "daemon",
                         "none is running, so stacks are cut in files that have no table",
                         "Run 'systemctl enable --now sframectl', or 'sframectl serve'."});
    supply::add(device, {std::filesystem::read_symlink("/proc/self/exe")},
                [&](const supply::Outcome& outcome) {
                    if (outcome.result == supply::Result::failed) {
                        diagnoses.push_back({Health::warning, "tables",
                                             fmt::format("{}: {}", outcome.path, outcome.detail)});
                    }
                });
}

void examine_module(Diagnoses& diagnoses) {
    try {
        const Device device = Device::open();
        diagnoses.push_back({Health::ok, "module", "version " SFRAME_UNWIND_VERSION " is loaded"});
        if (has_daemon(device.status())) {
            diagnoses.push_back(wait_for_daemon(device));
            if ((device.status().flags & SFRAME_STATUS_STEPPERS) == 0) {
                diagnoses.push_back(
                    {Health::warning, "steppers",
                     "they are not in use, so no stack through JIT code is exact",
                     "If the daemon's log says that bpf(2) failed, allow it that. Otherwise they "
                     "could hang this kernel: update it to 6.1.50, or 6.4."});
            }
        } else {
            stand_in_for_daemon(device, diagnoses);
        }
    } catch (const std::runtime_error& error) {
        diagnoses.push_back({Health::failure, "stacks", "they cannot be checked", error.what()});
        return;
    }
    std::ranges::move(doctor::examine_own_stacks(), std::back_inserter(diagnoses));
}

void print(const Diagnosis& diagnosis) {
    constexpr std::array labels{"ok", "unknown", "warning", "FAILED"};
    fmt::print("{:8} {:10} {}\n", labels[static_cast<std::size_t>(diagnosis.health)],
               diagnosis.topic, printable(diagnosis.text));
    if (!diagnosis.cure.empty()) {
        fmt::print("{:8} {:10} {}\n", "", "", printable(diagnosis.cure));
    }
}

bool has_failure(const Diagnoses& diagnoses) {
    return std::ranges::find(diagnoses, Health::failure, &Diagnosis::health) != diagnoses.end();
}

// The metrics have all the module's counters, and no path.
void print_report(const doctor::Machine& machine) {
    std::string text = fmt::format("\nsframectl: {}\n{}", SFRAME_UNWIND_VERSION,
                                   doctor::describe_machine(machine));
    try {
        const Device device = Device::open();
        text += status_prometheus({device.status(), device.files(), std::nullopt});
    } catch (const DeviceError& error) {
        text += error.what();
    }
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
        std::erase(line, '\t');
        if (!line.starts_with('#')) {
            fmt::print("{}\n", printable(line));
        }
    }
}

}  // namespace

int run_doctor(bool with_report) {
    utsname system{};
    uname(&system);
    const bool has_module = std::filesystem::exists(module_directory);
    const doctor::Machine machine{"/", system.release, has_module};
    Diagnoses diagnoses = doctor::examine_kernel(machine);
    if (has_module) {
        examine_module(diagnoses);
    } else {
        diagnoses.push_back({Health::failure, "module", "it is not loaded",
                             fmt::format("{} 'modprobe sframe_unwind', and then this again.",
                                         has_failure(diagnoses) ? "Mend what failed above, run"
                                                                : "This kernel can take it. Run")});
    }
    std::ranges::for_each(diagnoses, print);
    if (with_report) {
        print_report(machine);
    }
    return has_failure(diagnoses) ? exit_partial : exit_ok;
}

}  // namespace sframe::ctl
