// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/record/record.hpp"

#include <malloc.h>
#include <poll.h>

#include <algorithm>
#include <fstream>
#include <future>

#include <fmt/core.h>

#include "base/proc_ids.hpp"

namespace sframe::record {
namespace {

using namespace std::chrono_literals;
using Time = std::chrono::steady_clock;

constexpr auto max_wait_for_tables = 10s;
// A runtime may write its JIT map only as it exits.
constexpr auto max_wait_for_exit = 1000ms;
constexpr auto cgroup_interval = 1s;
constexpr auto busy_writer_interval = 100ms;
constexpr auto longest_poll = 1h;

bool becomes_readable(int fd, std::chrono::milliseconds patience) {
    pollfd wanted{fd, POLLIN, 0};
    return poll(&wanted, 1, patience.count()) > 0;
}

Time::time_point after(double seconds) {
    const auto span = std::chrono::ceil<Time::duration>(std::chrono::duration<double>(seconds));
    return seconds == 0 ? Time::time_point::max() : Time::now() + span;
}

void follow_families(std::vector<pid_t> family, Sampler& sampler) {
    while (!family.empty()) {
        const pid_t pid = family.back();
        family.pop_back();
        sampler.follow(pid);
        for (const pid_t thread : ids_in(fmt::format("/proc/{}/task", pid))) {
            std::ifstream children(fmt::format("/proc/{}/task/{}/children", pid, thread));
            for (pid_t child = 0; children >> child;) {
                family.push_back(child);
            }
        }
    }
}

// Each CPU takes two descriptors, and every mapped file is held open. Returns the old limit.
rlimit allow_many_open_files() {
    rlimit old{};
    getrlimit(RLIMIT_NOFILE, &old);
    const rlimit raised{old.rlim_max, old.rlim_max};
    setrlimit(RLIMIT_NOFILE, &raised);
    return old;
}

std::vector<Fd> watch_processes(const std::vector<pid_t>& pids) {
    std::vector<Fd> processes;
    for (const pid_t pid : pids) {
        if (!processes.emplace_back(watch_process(pid))) {
            throw std::runtime_error(fmt::format(
                "there is no process {}; find its id, not a thread's, with ps or pgrep", pid));
        }
    }
    return processes;
}

void wind_up(Command& command, const Fd& process, const Interrupts& interrupts) {
    if (!interrupts.pass_on(command.pid()) && !becomes_readable(process.get(), 0ms)) {
        command.end();
    }
    becomes_readable(process.get(), max_wait_for_exit);
}

// Cuts a recording into periods.
class Periods {
public:
    Periods(const Device& device, Sampler& sampler, profile::Tracker& tracker, double seconds,
            const Deliver& deliver)
        : device_(device),
          sampler_(sampler),
          tracker_(tracker),
          seconds_(seconds),
          deliver_(deliver) {}

    Time::time_point due() const { return due_; }

    Period make(Samples samples) {
        const auto start = std::exchange(start_, std::chrono::system_clock::now());
        return {profile::place_stacks(std::move(samples.stacks), tracker_), samples.conditions,
                start, samples.duration, device_.status().flags};
    }

    void deliver_if_due() {
        if (Time::now() < due_) {
            return;
        }
        if (delivery_.valid() && delivery_.wait_for(0s) != std::future_status::ready) {
            due_ = Time::now() + busy_writer_interval;
            return;
        }
        wait();
        due_ = after(seconds_);
        tracker_.note_exits();
        const Time::time_point cut = Time::now();
        auto period = std::make_unique<Period>(make(sampler_.take()));
        tracker_.forget_before(std::chrono::nanoseconds(cut.time_since_epoch()).count());
        delivery_ = std::async(std::launch::async, [this, period = std::move(period)]() mutable {
            deliver_(*period);
            period.reset();
            malloc_trim(0);
        });
    }

    void wait() {
        if (delivery_.valid()) {
            delivery_.get();
        }
    }

private:
    const Device& device_;
    Sampler& sampler_;
    profile::Tracker& tracker_;
    double seconds_;
    const Deliver& deliver_;
    Time::time_point due_ = after(seconds_);
    std::chrono::system_clock::time_point start_ = std::chrono::system_clock::now();
    std::future<void> delivery_;
};

void sample_until_done(const Options& options, Sampler& sampler, Periods& periods,
                       const std::vector<Fd>& processes, const Interrupts& interrupts) {
    std::vector<pollfd> fds = {{interrupts.fd(), POLLIN, 0}, {sampler.records_fd(), POLLIN, 0}};
    const std::size_t first_process = fds.size();
    for (const Fd& process : processes) {
        fds.push_back({process.get(), POLLIN, 0});
    }
    const Time::time_point end = after(options.seconds);
    Time::time_point next_look = Time::now();
    while (Time::now() < end && fds[0].revents == 0 &&
           (processes.empty() || fds.size() > first_process)) {
        periods.deliver_if_due();
        if (Time::now() >= next_look) {
            sampler.follow_cgroup();
            next_look = Time::now() + (options.sampler.cgroup ? cgroup_interval : longest_poll);
        }
        const auto left = std::chrono::ceil<std::chrono::milliseconds>(
            std::min({end, periods.due(), next_look}) - Time::now());
        poll(fds.data(), fds.size(), std::max(left, 0ms).count());
        sampler.read_records();
        fds.erase(std::remove_if(fds.begin() + first_process, fds.end(),
                                 [](const pollfd& process) { return process.revents != 0; }),
                  fds.end());
    }
}

}  // namespace

Recording record(const Options& options, const Notify& notify, const Deliver& deliver) {
    const rlimit open_files = allow_many_open_files();
    const Device device = Device::open();
    std::vector<Fd> processes = watch_processes(options.pids);
    std::string program;
    if (!options.command.empty()) {
        program = find_program(options.command.front());
        supply_for_program(device, program, notify);
    }

    const Interrupts interrupts;
    const std::jthread server = serve_tables(notify);
    wait_for_tables(device, interrupts, max_wait_for_tables);

    profile::Tracker tracker;
    Sampler sampler(options.sampler, tracker);
    if (interrupts.take()) {
        throw std::runtime_error("interrupted before sampling began");
    }
    follow_families(options.pids, sampler);
    sampler.follow_cgroup();
    if (options.sampler.all_processes) {
        std::ranges::for_each(ids_in("/proc"), [&](pid_t pid) { sampler.follow(pid); });
    }
    sampler.start();
    Periods periods(device, sampler, tracker, options.period_seconds, deliver);
    std::optional<Command> command;
    Fd waiting_children;
    if (!program.empty()) {
        sampler.follow_children_of_this_thread();
        waiting_children = let_children_wait_for_tables();
        command.emplace(program, options.command,
                        Launch{interrupts.old_mask(), open_files, options.user});
        processes.push_back(watch_process(command->pid()));
    } else if (options.seconds == 0) {
        notify("sampling; press Ctrl-C to end");
    }

    sample_until_done(options, sampler, periods, processes, interrupts);
    Samples samples = sampler.stop();
    if (command) {
        wind_up(*command, processes.front(), interrupts);
    }
    periods.wait();
    return {periods.make(std::move(samples)), command};
}

}  // namespace sframe::record
