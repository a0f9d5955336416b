// SPDX-License-Identifier: GPL-2.0-or-later
#include "supply/parser.hpp"

#include <poll.h>
#include <sched.h>
#include <sys/sysinfo.h>

#include <algorithm>

#include "supply/confine.hpp"

namespace sframe::supply {
namespace {

using namespace std::chrono_literals;

constexpr int max_parsers = 4;
constexpr std::uint64_t share_of_ram = 8;
constexpr std::uint64_t min_budget = 128 << 20;
constexpr std::uint64_t base_memory = 48 << 20;
constexpr std::uint64_t memory_per_file_byte = 4;

constexpr auto stuck_after = 1s;
constexpr auto max_waiting = 1min;
constexpr auto max_lifetime = 10min;
// A file system that answers in drops keeps a parser busy for less than one part in this many.
constexpr int idle_ratio = 50;

bool is_being_read(const StandIn& stand_in) {
    pollfd polled{stand_in.fd.get(), POLLIN, 0};
    return poll(&polled, 1, 0) == 0;
}

}  // namespace

Resources Resources::of_this_machine() {
    // The call fails on a machine with more CPUs than the set holds.
    cpu_set_t cpus;
    const int count =
        sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? CPU_COUNT(&cpus) : max_parsers;
    const std::uint64_t ram = static_cast<std::uint64_t>(get_phys_pages()) * getpagesize();
    return {static_cast<std::size_t>(std::min(count, max_parsers)),
            std::clamp(ram / share_of_ram, min_budget, max_working_memory)};
}

std::uint64_t Resources::memory_for(std::uint64_t file_size) const {
    return std::min(memory, base_memory + memory_per_file_byte * std::min(file_size, memory));
}

void Progress::check(const Child& child, const StandIn& stand_in) {
    const Clock::duration elapsed = Clock::now() - checked_;
    if (elapsed < interval) {
        return;
    }
    const std::chrono::nanoseconds before = std::exchange(cpu_time_, child.cpu_time());
    // The daemon itself may have been stopped, and know nothing of that time.
    const Clock::duration seen = std::min<Clock::duration>(elapsed, 2 * interval);
    checked_ += elapsed;
    if ((cpu_time_ - before) * idle_ratio < elapsed && is_being_read(stand_in)) {
        waiting_ += seen;
        waited_ += seen;
    } else {
        waiting_ = {};
    }
}

bool Progress::is_stuck() const {
    return waiting_ >= stuck_after;
}

bool Progress::is_overdue() const {
    return waited_ >= max_waiting || checked_ - started_ >= max_lifetime;
}

}  // namespace sframe::supply
