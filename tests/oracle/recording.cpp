// SPDX-License-Identifier: GPL-2.0-or-later
#include "oracle/recording.hpp"

#include <asm/perf_regs.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <atomic>
#include <bit>
#include <csignal>
#include <list>
#include <numeric>
#include <system_error>

#include "base/fd.hpp"

namespace oracle {
namespace {

const std::size_t page_bytes = getpagesize();
constexpr std::size_t ring_bytes = std::size_t{16} << 20;
constexpr std::uint32_t stack_bytes = 65528;  // the most that a record can hold
constexpr std::uint64_t nanoseconds_a_second = 1'000'000'000;
constexpr useconds_t drain_interval_us = 20'000;

#ifdef __aarch64__
constexpr auto dwarf_order = [] {
    std::array<int, pc_number + 1> order{};
    std::iota(order.begin(), order.end(), int{PERF_REG_ARM64_X0});
    return order;
}();
#else
constexpr int dwarf_order[] = {
    PERF_REG_X86_AX,  PERF_REG_X86_DX,  PERF_REG_X86_CX,  PERF_REG_X86_BX,  PERF_REG_X86_SI,
    PERF_REG_X86_DI,  PERF_REG_X86_BP,  PERF_REG_X86_SP,  PERF_REG_X86_R8,  PERF_REG_X86_R9,
    PERF_REG_X86_R10, PERF_REG_X86_R11, PERF_REG_X86_R12, PERF_REG_X86_R13, PERF_REG_X86_R14,
    PERF_REG_X86_R15, PERF_REG_X86_IP,
};
#endif

constexpr std::uint64_t register_mask = [] {
    std::uint64_t mask = 0;
    for (const int reg : dwarf_order) {
        mask |= std::uint64_t{1} << reg;
    }
    return mask;
}();

long check(long result, const char* what) {
    if (result < 0) {
        throw std::system_error(errno, std::generic_category(), what);
    }
    return result;
}

template <typename Field = std::uint64_t>
Field take(std::string_view& record) {
    Field field{};
    record.remove_prefix(record.copy(reinterpret_cast<char*>(&field), sizeof(field)));
    return field;
}

Sample parse_sample(std::string_view record) {
    Sample sample{};
    for (std::uint64_t left = take(record); left > 0; left--) {
        if (const std::uint64_t address = take(record); address != PERF_CONTEXT_USER) {
            sample.chain.push_back(address);
        }
    }
    take(record);  // the registers' ABI
    const auto values = take<decltype(sample.registers)>(record);
    for (std::size_t number = 0; number < values.size(); number++) {
        const std::uint64_t lower = (std::uint64_t{1} << dwarf_order[number]) - 1;
        sample.registers[number] = values[std::popcount(register_mask & lower)];
    }
    const std::uint64_t room = take(record);
    const std::string_view stack = record.substr(0, room);
    record.remove_prefix(stack.size());
    sample.stack = stack.substr(0, take(record));
    return sample;
}

Mapping parse_mapping(std::string_view record) {
    take(record);  // the process and thread
    const std::uint64_t address = take(record);
    take(record);  // the length
    const std::uint64_t offset = take(record);
    return {address, offset, std::string(record.substr(0, record.find('\0')))};
}

// An event that threads inherit can be read only one CPU at a time.
class Ring {
public:
    Ring(perf_event_attr event, pid_t pid, int cpu)
        : fd_(check(syscall(SYS_perf_event_open, &event, pid, cpu, -1, 0), "perf_event_open")),
          memory_(mmap(nullptr, page_bytes + ring_bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
                       fd_.get(), 0)) {
        check(memory_ == MAP_FAILED ? -1 : 0, "mmap");
    }
    Ring(const Ring&) = delete;
    Ring& operator=(const Ring&) = delete;
    ~Ring() { munmap(memory_, page_bytes + ring_bytes); }

    void drain(Recording& recording) {
        auto* control = static_cast<perf_event_mmap_page*>(memory_);
        const std::string_view ring(static_cast<char*>(memory_) + page_bytes, ring_bytes);
        const std::uint64_t head = std::atomic_ref(control->data_head).load();
        const std::uint64_t size = head - control->data_tail;
        std::string bytes(ring.substr(control->data_tail % ring_bytes, size));
        bytes += ring.substr(0, size - bytes.size());
        std::atomic_ref(control->data_tail).store(head);

        for (std::string_view rest = bytes; !rest.empty();) {
            const auto header = take<perf_event_header>(rest);
            const std::string_view record = rest.substr(0, header.size - sizeof(header));
            rest.remove_prefix(record.size());
            if (header.type == PERF_RECORD_SAMPLE) {
                recording.samples.push_back(parse_sample(record));
            } else if (header.type == PERF_RECORD_MMAP) {
                recording.mappings.push_back(parse_mapping(record));
            }
        }
    }

private:
    sframe::Fd fd_;
    void* memory_;
};

perf_event_attr cpu_clock(std::uint64_t samples_a_second) {
    perf_event_attr event{};
    event.size = sizeof(event);
    event.type = PERF_TYPE_SOFTWARE;
    event.config = PERF_COUNT_SW_CPU_CLOCK;
    event.sample_period = nanoseconds_a_second / samples_a_second;
    event.sample_type = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    event.sample_regs_user = register_mask;
    event.sample_stack_user = stack_bytes;
    event.disabled = event.enable_on_exec = 1;
    event.inherit = event.inherit_thread = 1;
    event.exclude_kernel = 1;
    event.mmap = 1;
    return event;
}

}  // namespace

Recording record(char** command, std::uint64_t samples_a_second) {
    const pid_t pid = check(fork(), "fork");
    if (pid == 0) {
        dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
        raise(SIGSTOP);
        execvp(command[0], command);
        _exit(EXIT_FAILURE);
    }
    int status = 0;
    check(waitpid(pid, &status, WUNTRACED), "waitpid");
    std::list<Ring> rings;
    for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++) {
        rings.emplace_back(cpu_clock(samples_a_second), pid, cpu);
    }
    check(kill(pid, SIGCONT), "kill");

    Recording recording;
    for (bool exited = false; !exited;) {
        usleep(drain_interval_us);
        exited = check(waitpid(pid, &status, WNOHANG), "waitpid") != 0;
        for (Ring& ring : rings) {
            ring.drain(recording);
        }
    }
    if (status != 0) {
        throw std::runtime_error(std::string(command[0]) + " failed");
    }
    return recording;
}

}  // namespace oracle
