// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/record/record.hpp"

#include <poll.h>
#include <sys/resource.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <system_error>
#include <thread>

#include <fmt/core.h>

#include "supply/supply.hpp"

namespace sframe::record {
namespace {

using namespace std::chrono_literals;
using Time = std::chrono::steady_clock;

constexpr auto max_wait_for_tables = 10s;
// A runtime may write its JIT map only as it exits.
constexpr auto max_wait_for_exit = 1000ms;
constexpr std::chrono::milliseconds max_poll_time = 1h;

bool becomes_readable(int fd, std::chrono::milliseconds patience) {
    pollfd wanted{fd, POLLIN, 0};
    return poll(&wanted, 1, patience.count()) > 0;
}

// A script has no table, and its interpreter's is made once that is mapped.
void supply_for_program(const Device& device, const std::string& path, const Notify& notify) {
    if (!File::open(path).starts_with(elf_magic)) {
        return;
    }
    supply::add(device, {path}, [&](const supply::Outcome& outcome) {
        if (outcome.result == supply::Result::failed) {
            notify(fmt::format("{}: {}", outcome.path, outcome.detail));
        }
    });
}

// The thread is empty if a daemon does the work.
std::jthread serve_tables(const Device& device) {
    try {
        device.attach();
    } catch (const DeviceError&) {
        if ((device.status().flags & SFRAME_STATUS_DAEMON) != 0) {
            return {};
        }
        throw;
    }
    return std::jthread([&device](const std::stop_token& stop) {
        supply::serve(device, stop, [](const supply::Outcome&) {});
    });
}

// The numbered entries of a directory in /proc. Processes come and go, so an error only ends it.
std::vector<pid_t> ids_in(const std::string& directory) {
    std::vector<pid_t> ids;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(directory, error), end; entry != end;
         entry.increment(error)) {
        if (const pid_t id = std::atoi(entry->path().filename().c_str()); id > 0) {
            ids.push_back(id);
        }
    }
    return ids;
}

void follow_family(pid_t eldest, Sampler& sampler, profile::Tracker& tracker) {
    std::vector<pid_t> family = {eldest};
    while (!family.empty()) {
        const pid_t pid = family.back();
        family.pop_back();
        sampler.follow(pid);
        tracker.add_process(pid);
        for (const pid_t thread : ids_in(fmt::format("/proc/{}/task", pid))) {
            std::ifstream children(fmt::format("/proc/{}/task/{}/children", pid, thread));
            for (pid_t child = 0; children >> child;) {
                family.push_back(child);
            }
        }
    }
}

// Every mapped file is held open.
void allow_many_open_files() {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

void sample_until_done(Sampler& sampler, int process, int interrupts, double seconds) {
    const Time::time_point start = Time::now();
    pollfd fds[] = {
        {process, POLLIN, 0}, {interrupts, POLLIN, 0}, {sampler.records_fd(), POLLIN, 0}};
    while (fds[0].revents == 0 && fds[1].revents == 0) {
        std::chrono::milliseconds timeout = max_poll_time;
        if (seconds != 0) {
            const auto left = std::chrono::duration<double>(seconds) - (Time::now() - start);
            timeout = std::min(timeout, std::chrono::ceil<std::chrono::milliseconds>(left));
        }
        if (timeout <= 0ms) {
            return;
        }
        poll(fds, std::size(fds), timeout.count());
        sampler.read_records();
    }
}

void wind_up(Command& command, const Fd& process, const Interrupts& interrupts) {
    if (!interrupts.pass_on(command.pid()) && !becomes_readable(process.get(), 0ms)) {
        command.end();
    }
    becomes_readable(process.get(), max_wait_for_exit);
}

}  // namespace

bool wait_for_tables(const Device& device, const Interrupts& interrupts,
                     std::chrono::duration<double> patience) {
    constexpr auto poll_interval = 20ms;
    const auto deadline = Time::now() + patience;
    do {
        const sframe_status status = device.status();
        if (status.pending_updates == 0 && status.pending_requests == 0) {
            return true;
        }
    } while (!interrupts.arrive_within(poll_interval) && Time::now() < deadline);
    return false;
}

Recording record(const Options& options, const Notify& notify) {
    const Device device = Device::open();
    Fd process;
    std::string program;
    if (!options.command.empty()) {
        program = find_program(options.command.front());
        supply_for_program(device, program, notify);
    } else if (options.pid != 0 && !(process = watch_process(options.pid))) {
        throw std::runtime_error(fmt::format(
            "there is no process {}; find its id, not a thread's, with ps or pgrep", options.pid));
    }

    const Interrupts interrupts;
    const std::jthread server = serve_tables(device);
    wait_for_tables(device, interrupts, max_wait_for_tables);

    Recording recording;
    Sampler sampler(options.sampler, recording.tracker);
    if (interrupts.take()) {
        throw std::runtime_error("interrupted before sampling began");
    }
    if (!program.empty()) {
        sampler.follow_children_of_this_thread();
        sampler.start();
        recording.command.emplace(program, options.command, interrupts.old_mask());
        process = watch_process(recording.command->pid());
        allow_many_open_files();
    } else {
        allow_many_open_files();
        if (options.pid != 0) {
            follow_family(options.pid, sampler, recording.tracker);
        } else {
            for (const pid_t pid : ids_in("/proc")) {
                recording.tracker.add_process(pid);
            }
        }
        sampler.start();
        if (options.seconds == 0) {
            notify("sampling; press Ctrl-C to end");
        }
    }

    sample_until_done(sampler, process.get(), interrupts.fd(), options.seconds);
    recording.samples = sampler.stop();
    if (recording.command) {
        wind_up(*recording.command, process, interrupts);
    }
    return recording;
}

}  // namespace sframe::record
