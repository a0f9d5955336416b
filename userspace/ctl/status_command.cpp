// SPDX-License-Identifier: GPL-2.0-or-later
// `sframectl status`: when the counters are read, and where the report goes.
#include <poll.h>

#include <fmt/core.h>

#include "base/output.hpp"
#include "ctl/commands.hpp"
#include "ctl/status.hpp"
#include "profile/record/command.hpp"
#include "profile/record/tables.hpp"

namespace sframe::ctl {
namespace {

using Seconds = std::chrono::duration<double>;

Status read_status(const Device& device) {
    return {device.status(), device.files(), std::nullopt};
}

int run_to_end(const std::vector<std::string>& words, const record::Interrupts& interrupts) {
    const record::Command command(record::find_program(words.front()), words,
                                  {interrupts.old_mask()});
    const Fd process = record::watch_process(command.pid());
    pollfd fds[] = {{process.get(), POLLIN, 0}, {interrupts.fd(), POLLIN, 0}};
    while (process && fds[0].revents == 0) {
        poll(fds, std::size(fds), -1);
        interrupts.pass_on(command.pid());
    }
    return command.wait();
}

void write_text(const std::string& report, const StatusOptions& options) {
    if (options.output.empty()) {
        write_all(STDOUT_FILENO, as_bytes(report), "standard output");
    } else {
        write_file(options.output, report);
    }
}

void write_report(const Status& status, const StatusOptions& options) {
    if (options.format == "prometheus") {
        write_text(status_prometheus(status, options.with_paths), options);
    } else {
        write_text(options.format == "json" ? status_json(status) : status_text(status), options);
    }
}

// A file of metrics that was left as it was would pass for today's figures.
std::optional<Device> open_or_report_absence(const StatusOptions& options) {
    try {
        return Device::open();
    } catch (const NoModuleError&) {
        if (options.format != "prometheus") {
            throw;
        }
        write_text(status_prometheus_without_module(), options);
        return std::nullopt;
    }
}

bool wait_until_ready(const Device& device, const record::Interrupts& interrupts,
                      Seconds patience) {
    const auto start = std::chrono::steady_clock::now();
    return record::wait_for_starting_daemon(device, interrupts, patience) &&
           record::wait_for_tables(device, interrupts,
                                   patience - (std::chrono::steady_clock::now() - start));
}

}  // namespace

int run_status(const StatusOptions& options) {
    const bool has_command = !options.command.empty();
    const bool is_interval = has_command || options.seconds != 0;
    if (has_command && options.seconds != 0) {
        throw std::runtime_error("give either --duration or a command, not both");
    }
    if (is_interval && options.format == "prometheus") {
        throw std::runtime_error(
            "Prometheus needs counters that only grow; leave out the interval");
    }
    if (!options.output.empty()) {
        require_writable(options.output);
    }

    const std::optional<Device> opened = open_or_report_absence(options);
    if (!opened) {
        return exit_ok;
    }
    const Device& device = *opened;
    const record::Interrupts interrupts;
    int exit_status = exit_ok;
    if (options.wait && !wait_until_ready(device, interrupts, Seconds(options.timeout))) {
        const bool interrupted = interrupts.take().has_value();
        complain(interrupted ? "interrupted while work was pending"
                             : fmt::format("work is still pending after {} s", options.timeout));
        write_report(read_status(device), options);
        return exit_partial;
    }
    Status status = read_status(device);
    if (is_interval) {
        const auto start = std::chrono::steady_clock::now();
        try {
            if (has_command) {
                exit_status = run_to_end(options.command, interrupts);
            } else {
                interrupts.arrive_within(Seconds(options.seconds));
            }
        } catch (const record::CommandError& error) {
            complain(error.what());
            return error.status;
        }
        const Seconds elapsed = std::chrono::steady_clock::now() - start;
        status = since(status, read_status(device), elapsed.count());
    }
    write_report(status, options);
    return exit_status;
}

}  // namespace sframe::ctl
