// SPDX-License-Identifier: GPL-2.0-or-later
#include "steps/workload.hpp"

#include <elf.h>
#include <fmt/core.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <stdexcept>

namespace selftest {

void require(bool condition, const char* complaint) {
    if (!condition) {
        throw std::runtime_error(complaint);
    }
}

Workload::Workload(const std::string& program)
    : child_([&] {
          check(ptrace(PTRACE_TRACEME, 0, nullptr, nullptr), "PTRACE_TRACEME");
          // Otherwise OpenBLAS starts a thread for each CPU as it is loaded.
          setenv("OPENBLAS_NUM_THREADS", "1", 1);
          // And Go sends signals, whose handlers would not be stepped.
          setenv("GODEBUG", "asyncpreemptoff=1", 1);
          // The Go program has other work too, and the rest ignore the argument.
          check(execl(program.c_str(), program.c_str(), "steps", nullptr), program);
      }) {
    require(child_.stops_with(SIGTRAP), "the workload did not start");
    do {
        run_to_system_call();
    } while (Tracee(child_).call_number() != SYS_getppid);
    // The process stops as it enters a call, and again as it leaves.
    run_to_system_call();
}

std::uint64_t Workload::entry_point() const {
    std::ifstream vector(fmt::format("/proc/{}/auxv", pid()));
    for (Elf64_auxv_t item{}; vector.read(reinterpret_cast<char*>(&item), sizeof(item));) {
        if (item.a_type == AT_ENTRY) {
            return item.a_un.a_val;
        }
    }
    throw std::runtime_error("the workload has no AT_ENTRY");
}

void Workload::run_to_system_call() const {
    check(ptrace(PTRACE_SYSCALL, pid(), nullptr, nullptr), "PTRACE_SYSCALL");
    require(child_.stops_with(SIGTRAP), "the workload ended before its first marker");
}

}  // namespace selftest
