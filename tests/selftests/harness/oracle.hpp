// SPDX-License-Identifier: GPL-2.0-or-later
// The exact oracle: a thread samples its own system call, and asks backtrace(3) the same.
#pragma once

#include <execinfo.h>
#include <sys/syscall.h>

#include <array>

#include "harness/sampler.hpp"
#include "subjects/instructions.hpp"

namespace selftest {

// Create it in the thread that uses it.
class Oracle {
public:
    explicit Oracle(const perf_event_attr& event = tracepoint("syscalls/sys_enter_getppid"),
                    int cpu = -1);

    // These are always inlined, so that they have the unwind tables of their caller.
    [[gnu::always_inline]] static void trigger() { system_call(SYS_getppid); }

    [[gnu::always_inline]] void capture() {
        trigger();
        expect_here();
    }

    // For an event that something else has just caused, further in than the caller.
    [[gnu::always_inline]] void expect_here() {
        depth_ = backtrace(frames_.data(), frames_.size());
        collect();
    }

    // Each is empty if the callers agree, and otherwise shows both stacks. The innermost
    // frames are two places in one function, so are left out.
    std::string difference_up_to_libc() const;
    std::string difference_in_whole() const;
    std::string difference_in_first(std::size_t callers) const;

    const Chain& kernel() const { return kernel_; }
    Chain expected() const;

private:
    void collect();

    Sampler sampler_;
    std::array<void*, 256> frames_{};
    int depth_ = 0;
    Chain kernel_;
};

}  // namespace selftest
