// SPDX-License-Identifier: GPL-2.0-or-later
#include "harness/sampler.hpp"

#include <dlfcn.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <system_error>

namespace selftest {
namespace {

const std::size_t page_bytes = getpagesize();
constexpr std::size_t data_bytes = 256 << 10;
constexpr std::size_t largest_sample_bytes = 4 << 10;

// From Linux 6.19's <linux/perf_event.h>.
constexpr std::uint64_t defer_callchain_and_output = 3ULL << 38;
constexpr std::uint32_t record_callchain_deferred = 22;

[[noreturn]] void fail(const std::string& what) {
    throw std::system_error(errno, std::generic_category(), what);
}

std::uint32_t read_number(const std::string& path) {
    std::uint32_t number = 0;
    if (!(std::ifstream(path) >> number)) {
        fail(path);
    }
    return number;
}

perf_event_attr event_of(std::uint32_t type, std::uint64_t config, std::uint64_t period) {
    perf_event_attr event{};
    event.size = sizeof(event);
    event.type = type;
    event.config = config;
    event.sample_period = period;
    event.sample_type = PERF_SAMPLE_CALLCHAIN;
    event.exclude_callchain_kernel = 1;
    return event;
}

}  // namespace

perf_event_attr tracepoint(const std::string& name) {
    const std::uint32_t id = read_number("/sys/kernel/tracing/events/" + name + "/id");
    return event_of(PERF_TYPE_TRACEPOINT, id, 1);
}

perf_event_attr cpu_clock(std::uint64_t period_ns) {
    return event_of(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, period_ns);
}

perf_event_attr uprobe(const std::string& path, std::uint64_t offset, bool on_return) {
    const std::uint32_t type = read_number("/sys/bus/event_source/devices/uprobe/type");
    perf_event_attr event = event_of(type, on_return ? 1 : 0, 1);
    event.uprobe_path = reinterpret_cast<std::uintptr_t>(path.c_str());
    event.probe_offset = offset;
    return event;
}

bool defer_callchains(perf_event_attr& event) {
    // The flags are bit fields, in the word after this one.
    char* const place = reinterpret_cast<char*>(&event.read_format) + sizeof(event.read_format);
    std::uint64_t flags = 0;
    std::memcpy(&flags, place, sizeof(flags));
    flags |= defer_callchain_and_output;
    std::memcpy(place, &flags, sizeof(flags));
    return static_cast<bool>(
        sframe::Fd(syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC)));
}

Sampler::Sampler(perf_event_attr event, pid_t thread, int cpu)
    : event_(syscall(SYS_perf_event_open, &event, thread, cpu, -1, PERF_FLAG_FD_CLOEXEC)) {
    if (!event_) {
        fail("perf_event_open");
    }
    void* ring =
        mmap(nullptr, page_bytes + data_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, event_.get(), 0);
    if (ring == MAP_FAILED) {
        fail("mmap of a perf ring");
    }
    ring_ = static_cast<perf_event_mmap_page*>(ring);
}

Sampler::~Sampler() {
    munmap(ring_, page_bytes + data_bytes);
}

void Sampler::set_filter(const std::string& filter) {
    if (ioctl(event_.get(), PERF_EVENT_IOC_SET_FILTER, filter.c_str()) < 0) {
        fail("the filter " + filter);
    }
}

std::vector<Sample> Sampler::take_samples() {
    const auto* data = reinterpret_cast<const char*>(ring_) + page_bytes;
    const auto read_at = [data](std::uint64_t position, auto& word) {
        static_assert(sizeof(word) == sizeof(std::uint64_t), "aligned words never wrap");
        std::memcpy(&word, data + position % data_bytes, sizeof(word));
    };
    const std::uint64_t head = std::atomic_ref(ring_->data_head).load();
    was_nearly_full_ |= head - ring_->data_tail > data_bytes - largest_sample_bytes;
    std::vector<Sample> samples;
    perf_event_header header{};
    for (std::uint64_t record = ring_->data_tail; record < head; record += header.size) {
        read_at(record, header);
        const bool is_deferred = header.type == record_callchain_deferred;
        if (header.type != PERF_RECORD_SAMPLE && !is_deferred) {
            continue;
        }
        Sample& sample = samples.emplace_back();
        std::uint64_t word = 0;
        // A deferred chain follows its sample, and starts with the cookie that links them.
        const std::uint64_t first = record + sizeof(header) + (is_deferred ? 2 : 1) * sizeof(word);
        read_at(first - sizeof(word), word);
        const std::uint64_t chain_end = first + word * sizeof(word);
        sample.chain.reserve(word);
        sample.rest.reserve((record + header.size - chain_end) / sizeof(word));
        for (std::uint64_t at = first; at < record + header.size; at += sizeof(word)) {
            read_at(at, word);
            if (at >= chain_end) {
                sample.rest.push_back(word);
            } else if (word < PERF_CONTEXT_MAX) {
                sample.chain.push_back(word);
            }
        }
    }
    std::atomic_ref(ring_->data_tail).store(head);
    return samples;
}

std::vector<Chain> Sampler::take() {
    std::vector<Chain> chains;
    for (Sample& sample : take_samples()) {
        chains.push_back(std::move(sample.chain));
    }
    return chains;
}

Chain Sampler::take_last() {
    const std::vector<Chain> chains = take();
    return chains.empty() ? Chain{} : chains.back();
}

std::string describe(const Chain& chain) {
    std::string text;
    for (const std::uint64_t address : chain) {
        Dl_info info{};
        dladdr(reinterpret_cast<void*>(address), &info);
        std::array<char, 256> line{};
        std::snprintf(line.data(), line.size(), "  %lx %s+%lx\n", address,
                      info.dli_fname ? info.dli_fname : "?",
                      address - reinterpret_cast<std::uintptr_t>(info.dli_fbase));
        text += line.data();
    }
    return text;
}

}  // namespace selftest
