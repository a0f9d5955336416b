// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/record/already_blocked.hpp"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include <cstring>
#include <fstream>
#include <span>

#include <fmt/core.h>

#include <stacks.skel.h>
#include "base/proc_ids.hpp"
#include "profile/record/stacks.h"
#include "symbols/kernel_names.hpp"

namespace sframe::record {
namespace {

std::string first_line_of(const std::string& path) {
    std::string line;
    std::getline(std::ifstream(path), line);
    return line;
}

// The file's last word. It is 0 for a thread that runs, has exited, or is the kernel's own.
std::uint64_t blocked_address(const std::string& task) {
    constexpr int hex = 16;
    const std::string call = first_line_of(task + "/syscall");
    return std::strtoull(call.substr(call.rfind(' ') + 1).c_str(), nullptr, hex);
}

// Each line is like "[<0>] pipe_read+0x2d3/0x430". Returns how many it has stored.
std::size_t read_kernel_stack(const std::string& task, const symbols::KernelNames& names,
                              std::span<std::uint64_t> room) {
    std::ifstream lines(task + "/stack");
    std::size_t depth = 0;
    for (std::string line; depth < room.size() && std::getline(lines, line);) {
        const std::size_t start = line.find(' ') + 1;
        if (const auto address = names.address_of(line.substr(start, line.find('+') - start))) {
            // It stands for a return address, which is looked up one byte early.
            room[depth++] = *address + 1;
        }
    }
    return depth;
}

void add_wait(const stacks_bpf& program, pid_t pid, pid_t thread,
              const symbols::KernelNames& names) {
    const std::string task = fmt::format("/proc/{}/task/{}", pid, thread);
    const std::uint64_t address = blocked_address(task);
    if (address == 0) {
        return;
    }
    std::vector<std::uint64_t> wait(bpf_map__value_size(program.maps.waits) / sizeof(__u64));
    const auto addresses = std::span(wait).subspan(sizeof(stack_record) / sizeof(__u64));
    addresses.front() = address;
    stack_record record{};
    record.time = program.data->period_start;
    record.key.pid = pid;
    record.key.depth = record.key.in_kernel = 1;
    record.key.kernel_depth =
        read_kernel_stack(task, names, addresses.subspan(program.rodata->settings.max_depth));
    record.key.walk.end = STACKS_ALREADY_BLOCKED;
    first_line_of(task + "/comm").copy(record.key.thread_name, STACKS_NAME_BYTES - 1);
    std::memcpy(wait.data(), &record, sizeof(record));

    // If it has blocked again meanwhile, the program has a better stack. If it has woken, the
    // program had no wait to end.
    const int waits = bpf_map__fd(program.maps.waits);
    if (bpf_map_update_elem(waits, &thread, wait.data(), BPF_NOEXIST) == 0 &&
        blocked_address(task) == 0) {
        bpf_map_delete_elem(waits, &thread);
    }
}

}  // namespace

void add_already_blocked(const stacks_bpf& program, const std::vector<pid_t>& pids) {
    if (pids.empty()) {
        return;
    }
    const symbols::KernelNames names;
    for (const pid_t pid : pids) {
        for (const pid_t thread : ids_in(fmt::format("/proc/{}/task", pid))) {
            add_wait(program, pid, thread, names);
        }
    }
}

}  // namespace sframe::record
