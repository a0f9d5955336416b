// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/record/stack_maps.hpp"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include <cstring>
#include <set>
#include <span>
#include <system_error>

#include <stacks.skel.h>
#include "profile/record/stacks.h"

namespace sframe::record {
namespace {

using Words = std::vector<std::uint64_t>;
using Key = std::span<const std::uint64_t>;

stack_header header_of(Key key) {
    stack_header header{};
    std::memcpy(&header, key.data(), sizeof(header));
    return header;
}

profile::Stack stack_of(Key key, const stack_count& count, const stacks_bpf& program) {
    const stack_header header = header_of(key);
    const auto user = key.begin() + sizeof(header) / sizeof(__u64);
    const auto kernel = user + program.rodata->settings.max_depth;
    return {.pid = static_cast<pid_t>(header.pid),
            .thread_name = header.thread_name,
            .in_kernel = header.in_kernel != 0,
            .addresses = {user, user + header.depth},
            .time = count.first_time,
            .samples = count.samples,
            .blocked_nanoseconds = count.blocked_nanoseconds,
            .kernel_addresses = {kernel, kernel + header.kernel_depth},
            .end = header.walk.end,
            .first_gap = header.walk.first_gap,
            .last_gap = header.walk.last_gap,
            .blame = header.walk.blame,
            .blamed_file = header.walk.file};
}

// A thread that is still blocked has not been counted yet. Its wait counts when it ends.
void add_open_waits(const stacks_bpf& program, std::uint64_t start, std::uint64_t end,
                    std::vector<profile::Stack>& stacks) {
    const int map = bpf_map__fd(program.maps.waits);
    Words wait(bpf_map__value_size(program.maps.waits) / sizeof(__u64));
    // The listing starts again whenever its last thread has woken, so it is bounded here.
    std::set<__u32> seen;
    __u32 thread = 0;
    for (int step = 0; step < STACKS_WAITS * 4; step++) {
        if (bpf_map_get_next_key(map, &thread, &thread) != 0) {
            return;
        }
        if (seen.insert(thread).second && bpf_map_lookup_elem(map, &thread, wait.data()) == 0 &&
            wait[0] < end) {
            const std::uint64_t since = std::max(wait[0], start);
            stacks.push_back(stack_of(Key(wait).subspan(1), {0, end - since, since}, program));
        }
    }
}

void take_counts(const stacks_bpf& program, std::vector<profile::Stack>& stacks) {
    const int map = bpf_map__fd(program.maps.counts);
    Words key(bpf_map__key_size(program.maps.counts) / sizeof(__u64));
    Words next(key.size());
    for (int error = bpf_map_get_next_key(map, nullptr, next.data()); error != -ENOENT;) {
        key.swap(next);
        stack_count count{};
        if (error != 0 || bpf_map_lookup_elem(map, key.data(), &count) != 0) {
            throw std::system_error(errno, std::generic_category(), "cannot list the stacks");
        }
        // A key that is gone would lead back to the first.
        error = bpf_map_get_next_key(map, key.data(), next.data());
        if (header_of(key).period != program.data->period) {
            bpf_map_delete_elem(map, key.data());
            stacks.push_back(stack_of(key, count, program));
        }
    }
}

}  // namespace

std::vector<profile::Stack> take_stacks(stacks_bpf& program, std::uint64_t start,
                                        std::uint64_t end) {
    program.data->period_start = end;
    program.data->period++;
    std::vector<profile::Stack> stacks;
    add_open_waits(program, start, end, stacks);
    take_counts(program, stacks);
    return stacks;
}

}  // namespace sframe::record
