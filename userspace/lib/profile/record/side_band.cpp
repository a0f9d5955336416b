// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/record/side_band.hpp"

#include <sys/sysmacros.h>

#include <ctime>

namespace sframe::record {
namespace {

// The layouts are those of perf_event_open(2). Every record ends with its time.
struct MmapRecord {
    perf_event_header header;
    pid_t pid, tid;
    std::uint64_t start, length, offset;
    std::uint32_t major, minor;
    std::uint64_t inode, inode_generation;
    std::uint32_t protection, flags;
    // The path follows.
};

struct ForkRecord {
    perf_event_header header;
    pid_t pid, parent;
};

struct CommRecord {
    perf_event_header header;
    pid_t pid;
};

struct LostRecord {
    perf_event_header header;
    std::uint64_t id, count;
};

template <typename Record>
const Record& as(const perf_event_header& header) {
    return reinterpret_cast<const Record&>(header);
}

std::uint64_t time_of(const perf_event_header& header) {
    return reinterpret_cast<const std::uint64_t*>(&header)[header.size / sizeof(std::uint64_t) - 1];
}

}  // namespace

void SideBand::request(perf_event_attr& event) {
    event.mmap = event.mmap2 = event.task = event.comm = event.comm_exec = 1;
    event.sample_id_all = 1;
    event.sample_type = PERF_SAMPLE_TIME;
    // The clock of bpf_ktime_get_ns().
    event.use_clockid = 1;
    event.clockid = CLOCK_MONOTONIC;
    // Each record wakes the reader, who must open a file before its process exits.
    event.watermark = 1;
    event.wakeup_watermark = 1;
}

void SideBand::read(const perf_event_header& header) {
    if (header.type == PERF_RECORD_MMAP2) {
        const auto& map = as<MmapRecord>(header);
        if (is_followed_(map.pid)) {
            const auto* path = reinterpret_cast<const char*>(&map + 1);
            tracker_.add_mapping(time_of(header), map.pid,
                                 {map.start, map.start + map.length, map.offset, nullptr},
                                 {makedev(map.major, map.minor), map.inode, path});
        }
    } else if (header.type == PERF_RECORD_FORK) {
        // The child may not be marked as followed yet.
        const auto& fork = as<ForkRecord>(header);
        if (fork.pid != fork.parent && is_followed_(fork.parent)) {
            tracker_.timeline().add(time_of(header), fork.pid, profile::Fork{fork.parent});
            tracker_.note_cgroup(fork.pid, fork.parent);
        }
    } else if (header.type == PERF_RECORD_COMM) {
        const pid_t pid = as<CommRecord>(header).pid;
        if ((header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0 && is_followed_(pid)) {
            tracker_.timeline().add(time_of(header), pid, profile::Exec{});
            // A container's first process is moved between its fork and its exec.
            tracker_.note_cgroup(pid, pid);
        }
    } else if (header.type == PERF_RECORD_LOST) {
        lost_records_ += as<LostRecord>(header).count;
    } else if (header.type == PERF_RECORD_THROTTLE) {
        was_throttled_ = true;
    }
}

}  // namespace sframe::record
